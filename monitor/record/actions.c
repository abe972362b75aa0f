#include "record/actions.h"

#include "alarm/alarms.h"
#include "alarm/summary.h"
#include "record/log.h"
#include "util/text.h"

#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_RUNNING = 32,
    MAX_QUEUED = 1024,
    TIME_LIMIT_S = 60
};

struct action {
    struct vector arguments, environment;
    pid_t pid;
    double started_s;
};

/* A VM chooses its own name and much of a summary. They reach the command only as variables, which
 * no shell parses, and as one line each, so that they cannot forge a line of a mail or a log. */
static void add_variable(struct action *action, const char *name, const char *value) {
    char *variable = xasprintf("VMC_%s=%s", name, value ? value : "");
    size_t size = strlen(variable) + 1;
    text_clean(variable, size, variable, size);
    for (char *gap = variable; (gap = strpbrk(gap, "\n\t"));)
        *gap = ' ';
    vector_add(&action->environment, variable);
}

static void enqueue(struct actions *actions, const struct vector *command,
                    const struct alarm_row *change) {
    if (actions->queue.count == MAX_QUEUED) {
        log_message(LOG_ERR, "the command of alarm %s was not run: %d commands are already queued",
                    change->alarm, MAX_QUEUED);
        return;
    }
    struct action *action = xcalloc(1, sizeof *action);
    /* The arguments are copied, because a reload may free the rule before the command starts. */
    for (char **word = (char **)command->items; *word; word++)
        vector_add(&action->arguments, xstrdup(*word));
    vector_add(&action->arguments, NULL);
    add_variable(action, "ALARM", change->alarm);
    add_variable(action, "SUBJECT", change->subject);
    add_variable(action, "SERVICE", change->service);
    add_variable(action, "LEVEL", level_names[change->level]);
    add_variable(action, "VALUE", unit_for_programs(UNIT_REAL, change->value).text);
    add_variable(action, "THRESHOLD", unit_for_programs(UNIT_REAL, change->threshold).text);
    add_variable(action, "PID", unit_for_programs(UNIT_ID, change->pid).text);
    add_variable(action, "HOST", change->host);
    add_variable(action, "SUBJECT_ID", change->subject_id);
    add_variable(action, "FINDING", change->finding);
    add_variable(action, "SUMMARY", change->summary);
    size_t own_count = action->environment.count;
    for (char **variable = environ; *variable; variable++) {
        bool replaced = false;
        for (size_t i = 0; i < own_count; i++)
            replaced |=
                strncmp(*variable, action->environment.items[i], strcspn(*variable, "=") + 1) == 0;
        if (!replaced)
            vector_add(&action->environment, xstrdup(*variable));
    }
    vector_add(&action->environment, NULL);
    vector_add(&actions->queue, action);
}

static void warn_of_unsafe_command(const struct config *config, const char *kind,
                                   const char *name) {
    log_message(LOG_WARNING,
                "the exec of %s%s will not run: another user can write %s or a folder above it; "
                "see chmod go-w",
                kind, name, config->path);
}

void actions_check_config(const struct config *config) {
    if (config->others_can_write && config->command.count)
        warn_of_unsafe_command(config, "[defaults]", "");
    for (size_t i = 0; config->others_can_write && i < config->rules.count; i++) {
        const struct rule *rule = config->rules.items[i];
        if (rule->command.count)
            warn_of_unsafe_command(config, "alarm ", rule->name);
    }
}

void actions_on_alarm(struct actions *actions, const struct config *config,
                      const struct alarm_row *change) {
    static const int priorities[LEVELS] = {LOG_NOTICE, LOG_WARNING, LOG_CRIT};
    char text[512];
    alarm_describe(change, text, sizeof text);
    log_message(priorities[change->level], "%s: %s", level_names[change->level], text);
    const struct vector *command = &config->command;
    for (size_t i = 0; i < config->rules.count; i++) {
        const struct rule *rule = config->rules.items[i];
        if (rule->command.count && text_equals(rule->name, change->alarm))
            command = &rule->command;
    }
    if (command->count && !config->others_can_write)
        enqueue(actions, command, change);
}

static bool start_action(struct action *action, double now_s) {
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_t files;
    sigset_t all;
    sigfillset(&all);
    posix_spawnattr_init(&attributes);
    /* The command gets its own process group, so that the time limit also kills its children. */
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    posix_spawnattr_setsigdefault(&attributes, &all);
    posix_spawn_file_actions_init(&files);
    posix_spawn_file_actions_addopen(&files, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    char **argv = (char **)action->arguments.items;
    int error = posix_spawn(&action->pid, argv[0], &files, &attributes, argv,
                            (char **)action->environment.items);
    posix_spawn_file_actions_destroy(&files);
    posix_spawnattr_destroy(&attributes);
    action->started_s = now_s;
    if (error)
        log_message(LOG_ERR, "cannot run %s: %s", argv[0], strerror(error));
    return !error;
}

/* Returns whether the command is still running. */
static bool poll_action(const struct action *action, double now_s) {
    const char *program = action->arguments.items[0];
    bool overdue = now_s - action->started_s > TIME_LIMIT_S;
    int status;
    pid_t ended = waitpid(action->pid, &status, WNOHANG);
    if (ended == 0 && overdue)
        kill(-action->pid, SIGKILL);
    if (ended > 0 && WIFSIGNALED(status))
        log_message(LOG_ERR, "%s was ended by signal %d%s", program, WTERMSIG(status),
                    overdue ? " after a minute" : "");
    else if (ended > 0 && WEXITSTATUS(status))
        log_message(LOG_ERR, "%s failed with status %d", program, WEXITSTATUS(status));
    return ended == 0;
}

static void free_action(struct action *action) {
    vector_free_items(&action->arguments);
    vector_free_items(&action->environment);
    free(action);
}

void actions_poll(struct actions *actions, double now_s) {
    size_t kept = 0;
    for (size_t i = 0; i < actions->queue.count; i++) {
        struct action *action = actions->queue.items[i];
        if (action->pid ? poll_action(action, now_s)
                        : kept >= MAX_RUNNING || start_action(action, now_s))
            actions->queue.items[kept++] = action;
        else
            free_action(action);
    }
    actions->queue.count = kept;
}

void actions_free(struct actions *actions) {
    for (size_t i = 0; i < actions->queue.count; i++)
        free_action(actions->queue.items[i]);
    vector_free(&actions->queue);
}
