/* The environment that makes Node.js and CPython load their agents. Both keep what the user had. */
#ifndef CLI_RUN_AGENTS_H
#define CLI_RUN_AGENTS_H

void add_node_agent(char *const *program);
void add_cpython_agent(char *const *program);

#endif
