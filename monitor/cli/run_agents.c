#include "cli/run_agents.h"

#include "cli/commands.h"
#include "cli/run_obstacles.h"
#include "inspect/library.h"

#include <errno.h>
#include <string.h>

static const char node_options[] = "NODE_OPTIONS", python_path[] = "PYTHONPATH";

static bool runs(char *const *program, const char *runtime) {
    return strncmp(basename(program[0]), runtime, strlen(runtime)) == 0;
}

/* These agents are optional, so a missing one is worth a word only if the command is its runtime.
 */
static bool find_agent(const char *file, char *const *program, const char *runtime,
                       char path[static PATH_MAX]) {
    if (library_find(file, path))
        return true;
    if (runs(program, runtime))
        complain("running unwatched: cannot read %s: %s; build vmctop with the headers of %s", path,
                 strerror(errno), runtime);
    return false;
}

static void prepend(const char *variable, const char *ours, const char *separator) {
    const char *earlier = getenv(variable);
    bool has_earlier = earlier && *earlier;
    char *combined =
        memory_format("%s%s%s", ours, has_earlier ? separator : "", has_earlier ? earlier : "");
    setenv(variable, combined, 1);
    free(combined);
}

static void remove_from(const char *variable, const char *ours) {
    const char *earlier = getenv(variable), *found = earlier ? strstr(earlier, ours) : NULL;
    if (!found)
        return;
    char *rest = memory_format("%.*s%s", (int)(found - earlier), earlier, found + strlen(ours));
    setenv(variable, rest, 1);
    free(rest);
}

/* Quoted only where it must be, since Node.js before 12 knows no quotes. */
static char *node_option_for(const char *path, char joint) {
    if (!strpbrk(path, " \""))
        return memory_format("--require%c%s", joint, path);
    char escaped[2 * PATH_MAX], *end = escaped;
    for (; *path; *end++ = *path++)
        if (strchr("\"\\", *path))
            *end++ = '\\';
    return memory_format("--require%c\"%.*s\"", joint, (int)(end - escaped), escaped);
}

/* An outer `vmctop run` may have added it. */
static void remove_node_agent(const char *path) {
    for (const char *joint = " ="; *joint; joint++) {
        char *option = node_option_for(path, *joint);
        remove_from(node_options, option);
        free(option);
    }
}

void add_node_agent(char *const *program) {
    static const char file[] = "vmc/node-agent.cjs";
    char path[PATH_MAX];
    if (!find_agent(file, program, "node", path))
        return;
    const char *earlier = getenv(node_options), *restriction = obstacle_node_restriction(program),
               *change_of_user = obstacle_other_user(program, path);
    if (restriction) {
        complain("running Node.js unwatched: %s allows no agent", restriction);
        remove_node_agent(path);
    } else if (change_of_user) {
        complain(OTHER_USER_COMPLAINT, "Node.js", change_of_user, path);
        remove_node_agent(path);
    } else if (!earlier || !strstr(earlier, file)) {
        /* Next.js rewrites the options for its children. It would join ours and the user's preload
         * into one bad path, but just drops ours if that has a =, which Node.js 8 refuses. */
        char *option = node_option_for(path, earlier && strstr(earlier, "--require") ? '=' : ' ');
        prepend(node_options, option, " ");
        free(option);
    }
}

/* The first of -E, -I and -S among the interpreter's own options, or 0. */
static char find_python_isolation(char *const *program) {
    for (char *const *word = program + 1; *word && **word == '-' && (*word)[1] != '-'; word++) {
        const char *letter = strpbrk(*word, "EIScmWX");
        if (letter && strchr("EIS", *letter))
            return *letter;
        if (letter && (strchr("cm", *letter) || (!letter[1] && !*++word)))
            break;
    }
    return 0;
}

void add_cpython_agent(char *const *program) {
    const char *earlier = getenv(python_path);
    char path[PATH_MAX];
    if (!find_agent("vmc/cpython-agent.zip", program, "python", path))
        return;
    if (strchr(path, ':')) {
        complain("running CPython unwatched: %s cannot hold a path with a colon: %s", python_path,
                 path);
        return;
    }
    int isolation = runs(program, "python") ? find_python_isolation(program) : 0;
    if (isolation)
        complain("running unwatched: with -%c, Python loads no agent", isolation);
    /* Anything before it could hide its sitecustomize. */
    size_t length = strlen(path);
    if (!earlier || strcspn(earlier, ":") != length || strncmp(earlier, path, length) != 0)
        prepend(python_path, path, ":");
}
