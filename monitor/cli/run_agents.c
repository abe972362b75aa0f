#include "cli/run_agents.h"

#include "cli/commands.h"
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

static bool has_flag(const char *text, const char *flag) {
    const char *found = text ? strstr(text, flag) : NULL;
    return found && strchr(" =\"'", found[strlen(flag)]);
}

/* These forbid addons, and some versions end with an error at a preload that they may not read. */
static const char *find_node_restriction(char *const *program) {
    static const char *const flags[] = {"--permission", "--experimental-permission",
                                        "--experimental-policy"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (has_flag(getenv(node_options), flags[i]))
            return flags[i];
        /* Other programs have a --permission too, and where Node.js has it, it reads preloads. */
        for (char *const *word = program; *word && (i > 0 || runs(program, "node")); word++)
            if (has_flag(*word, flags[i]))
                return flags[i];
    }
    return NULL;
}

/* Quoted only where it must be, since Node.js before 12 knows no quotes. */
static char *node_option_for(const char *path) {
    if (!strpbrk(path, " \""))
        return memory_format("--require %s", path);
    char escaped[2 * PATH_MAX], *end = escaped;
    for (; *path; *end++ = *path++)
        if (strchr("\"\\", *path))
            *end++ = '\\';
    return memory_format("--require \"%.*s\"", (int)(end - escaped), escaped);
}

void add_node_agent(char *const *program) {
    static const char file[] = "vmc/node-agent.cjs";
    const char *earlier = getenv(node_options), *restriction = find_node_restriction(program);
    char path[PATH_MAX];
    if (!find_agent(file, program, "node", path))
        return;
    char *option = node_option_for(path);
    if (restriction) {
        complain("running Node.js unwatched: %s allows no agent", restriction);
        remove_from(node_options, option);
    } else if (!earlier || !strstr(earlier, file)) {
        prepend(node_options, option, " ");
    }
    free(option);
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
