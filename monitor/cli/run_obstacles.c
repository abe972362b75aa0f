#include "cli/run_obstacles.h"

#include "../../libstats/publish/object.h"
#include "model/memory.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_SCRIPT_BYTES = 64 << 10
};

static bool is_in_word(char letter) {
    return isalnum((unsigned char)letter) || letter == '-' || letter == '_';
}

static bool has_word(const char *text, const char *word) {
    for (const char *at = text; at && (at = strstr(at, word)); at++)
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
            return true;
    return false;
}

/* Reading a pipe would take the program's input. A binary's text ends at its first NUL. */
static bool script_has_word(const char *path, const char *word) {
    static char text[MOST_SCRIPT_BYTES];
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && status.st_size > 0 &&
           vmci_read_text(path, text, sizeof text) && has_word(text, word);
}

/* The file that execvp would run, or NULL. Free it. */
static char *find_on_path(const char *command) {
    if (strchr(command, '/'))
        return memory_copy_text(command);
    for (const char *folder = getenv("PATH"); folder;) {
        int length = (int)strcspn(folder, ":");
        char *path = memory_format("%.*s%s%s", length, folder, length ? "/" : "", command);
        if (access(path, X_OK) == 0)
            return path;
        free(path);
        folder = folder[length] ? folder + length + 1 : NULL;
    }
    return NULL;
}

static bool is_script(const char *path) {
    const char *ending = strrchr(path, '.');
    return ending && ending[1] && has_word("sh bash js cjs mjs", ending + 1);
}

static bool runs_package_scripts(const char *path) {
    return *basename(path) && has_word("npm yarn pnpm", basename(path));
}

static bool mentions(char *const *program, const char *word) {
    char *command = find_on_path(*program);
    bool is_found = command && script_has_word(command, word);
    free(command);
    for (char *const *given = program; *given && !is_found; given++)
        is_found = has_word(*given, word) || (is_script(*given) && script_has_word(*given, word)) ||
                   (runs_package_scripts(*given) && script_has_word("package.json", word));
    return is_found;
}

/* HotSpot refuses to start with an agent when it is to write a class-data archive. Scripts are not
 * searched, since many a launcher has such a flag in a branch that it seldom takes. */
const char *obstacle_archive_flag(char *const *program) {
    static const char *const flags[] = {"-XX:ArchiveClassesAtExit", "-Xshare:dump",
                                        "-XX:+DumpSharedSpaces", "-XX:+RecordDynamicDumpInfo",
                                        "-XX:+AutoCreateSharedArchive"};
    const char *inherited[] = {getenv("JAVA_TOOL_OPTIONS"), getenv("JDK_JAVA_OPTIONS"),
                               getenv("_JAVA_OPTIONS"), getenv("JAVA_OPTS")};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        for (char *const *word = program; *word; word++)
            if (strstr(*word, flags[i]))
                return flags[i];
        for (size_t j = 0; j < COUNT_OF(inherited); j++)
            if (inherited[j] && strstr(inherited[j], flags[i]))
                return flags[i];
    }
    return NULL;
}

/* These forbid addons, and some versions end with an error at a preload that they may not read. */
const char *obstacle_node_restriction(char *const *program) {
    static const char *const flags[] = {"--experimental-permission", "--experimental-policy",
                                        "--permission"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        if (has_word(getenv("NODE_OPTIONS"), flags[i]))
            return flags[i];
        /* Other programs have a --permission too. */
        if (mentions(program, flags[i]) &&
            (strcmp(flags[i], "--permission") != 0 || mentions(program, "node") ||
             mentions(program, "nodejs")))
            return flags[i];
    }
    return NULL;
}

static bool is_open_to_all(const char *file) {
    char *path = memory_copy_text(file);
    struct stat status;
    bool is_open = stat(path, &status) == 0 && status.st_mode & S_IROTH;
    for (char *slash; is_open && (slash = strrchr(path, '/')) && slash != path;) {
        *slash = '\0';
        is_open = stat(path, &status) == 0 && status.st_mode & S_IXOTH;
    }
    free(path);
    return is_open;
}

const char *obstacle_other_user(char *const *program, const char *agent) {
    /* Not sudo, which clears the environment. */
    static const char *const ways[] = {
        "su",        "runuser",      "setpriv",           "gosu",  "su-exec", "chpst",
        "setuidgid", "s6-setuidgid", "start-stop-daemon", "setuid"};
    if (geteuid() != 0 || is_open_to_all(agent))
        return NULL;
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        if (mentions(program, ways[i]))
            return ways[i];
    return NULL;
}
