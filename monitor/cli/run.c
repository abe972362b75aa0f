#include "cli/commands.h"
#include "cli/run_agents.h"
#include "cli/run_obstacles.h"
#include "inspect/library.h"

#include <errno.h>
#include <limits.h>
#include <string.h>
#include <unistd.h>

/* As shells report them. */
enum {
    STATUS_CANNOT_EXECUTE = 126,
    STATUS_NOT_FOUND = 127
};

static const char java_options[] = "JAVA_TOOL_OPTIONS";

/* A JVM does not start if it cannot load an agent, so any doubt means running without one. */
static void add_jvm_agent(char *const *program, const char *agent_options) {
    const char *earlier = getenv(java_options), *archive_flag = obstacle_archive_flag(program);
    char path[PATH_MAX];
    if (archive_flag) {
        complain("running unwatched: a JVM does not start with both an agent and %s", archive_flag);
        return;
    }
    if (earlier && strstr(earlier, AGENT_LIBRARY)) {
        if (agent_options)
            complain("--agent-options ignored: %s already names the agent", java_options);
        return;
    }
    if (!library_find(AGENT_LIBRARY, path)) {
        complain("running unwatched: cannot read %s: %s", path, strerror(errno));
        return;
    }
    if (strpbrk(path, "=\"")) {
        complain("running unwatched: a JVM cannot load an agent whose path has = or \": %s", path);
        return;
    }
    const char *change_of_user = obstacle_other_user(program, path);
    if (change_of_user) {
        complain(OTHER_USER_COMPLAINT, "JVMs", change_of_user, path);
        return;
    }
    const char *quote =
        strpbrk(path, " \t\n'") || (agent_options && strpbrk(agent_options, " \t\n'")) ? "\"" : "";
    char *combined = memory_format("%s-agentpath:%s%s%s%s%s%s", quote, path,
                                   agent_options ? "=" : "", agent_options ? agent_options : "",
                                   quote, earlier ? " " : "", earlier ? earlier : "");
    setenv(java_options, combined, 1);
    free(combined);
}

/* A fault in the configuration must not keep the program from starting. */
static void export_segment(const struct arguments *arguments) {
    const char *inherited = getenv("VMC_SEGMENT");
    char problem[PROBLEM_SIZE];
    struct config *config = config_load(arguments->values[OPTION_CONFIG], problem, sizeof problem);
    if (!config)
        complain("%s; running without that file", problem);
    if (arguments->values[OPTION_SEGMENT])
        setenv("VMC_SEGMENT", choose_segment(arguments, config), 1);
    else if (config && config->segment && !(inherited && *inherited))
        setenv("VMC_SEGMENT", config->segment, 1);
    if (config)
        config_free(config);
}

static int run(const struct arguments *arguments) {
    char **program = arguments->operands;
    const char *agent_options = arguments->values[OPTION_AGENT_OPTIONS];
    if (!*program)
        fail(STATUS_USAGE, "run needs a command, as in `vmctop run -- java -jar app.jar`");
    if (agent_options && strchr(agent_options, '"'))
        fail(STATUS_USAGE, "--agent-options cannot hold a \"; give such a name with --name");
    export_segment(arguments);
    if (arguments->values[OPTION_NAME])
        setenv("VMC_NAME", arguments->values[OPTION_NAME], 1);
    add_jvm_agent(program, agent_options);
    add_node_agent(program);
    add_cpython_agent(program);
    execvp(program[0], program);
    int error = errno;
    complain("cannot run '%s': %s", program[0], strerror(error));
    return error == ENOENT ? STATUS_NOT_FOUND : STATUS_CANNOT_EXECUTE;
}

const struct command run_command = {
    .name = "run",
    .operands = "-- COMMAND...",
    .purpose = "Run a command with an agent in every JVM, Node.js and CPython that it starts.\n"
               "The command replaces vmctop, so its pid, signals and exit status are its own.",
    .options = TAKES(SEGMENT) | TAKES(CONFIG) | TAKES(NAME) | TAKES(AGENT_OPTIONS),
    .runs_a_program = true,
    .run = run};
