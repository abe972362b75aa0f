/* What would keep a JVM or Node.js from starting with an agent. `run` is gone by the time they
 * start, so it looks ahead: at the command, and at the scripts that the command names. */
#ifndef CLI_RUN_OBSTACLES_H
#define CLI_RUN_OBSTACLES_H

/* Each gives the word that stands in the way, or NULL. */
const char *obstacle_archive_flag(char *const *program);
const char *obstacle_node_restriction(char *const *program);

/* A change of user, if other users cannot read the file at the absolute path `agent`. */
const char *obstacle_other_user(char *const *program, const char *agent);

#define OTHER_USER_COMPLAINT                                                                       \
    "running %s unwatched: after %s, another user could not read %s; install vmctop where all can"

#endif
