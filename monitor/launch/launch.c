#include "launch/launch.h"

#include "attach/library.h"
#include "common/launch/child.h"
#include "common/launch/files.h"
#include "common/launch/program.h"
#include "common/launch/run.h"
#include "common/util/hash.h"
#include "util/alloc.h"
#include "util/atomic_file.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* The dynamic linker splits LD_PRELOAD at spaces and colons, and expands $ORIGIN and the like. */
static bool fits_ld_preload(const char *path) {
    return *path == '/' && !strpbrk(path, " :$");
}

/* Anyone else who could write there would get their code run in every process. */
static bool make_private_directory(const char *directory) {
    struct stat status;
    if (mkdir(directory, 0755) == 0)
        chmod(directory, 0755);
    return lstat(directory, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

/* The copy is named by its checksum, so that an upgrade never changes it under a running program.
 */
static char *copy_to_cache(const char *cache, struct text content) {
    char *directory = xasprintf("%s/vmctop", cache);
    char *path = xasprintf("%s/" RUN_LIBRARY_STEM "-%016" PRIx64 ".so", directory,
                           hash_checksum(content.start, content.length));
    bool is_usable = fits_ld_preload(path) && make_private_directory(cache) &&
                     make_private_directory(directory) &&
                     (files_is_readable(path) ||
                      atomic_file_write(path, content.start, content.length, 0755) == 0) &&
                     files_is_loadable(path);
    free(directory);
    if (is_usable)
        return path;
    free(path);
    return NULL;
}

static char *copy_to_any_cache(const char *installed) {
    const char *home = getenv("HOME");
    char *in_home = home ? xasprintf("%s/.cache", home) : NULL, *copy = NULL;
    const char *caches[] = {getenv("XDG_CACHE_HOME"), "/var/cache", in_home,
                            getenv("XDG_RUNTIME_DIR")};
    struct text content;
    if (files_map(installed, &content) && content.length)
        for (size_t i = 0; i < COUNT_OF(caches) && !copy; i++)
            copy = caches[i] ? copy_to_cache(caches[i], content) : NULL;
    files_unmap(content);
    free(in_home);
    return copy;
}

/* Returns the installed library's path or that of a cached copy, which the caller frees, or NULL.
 * A copy is needed if LD_PRELOAD cannot express the path, or if root's command might switch to a
 * user who cannot read the installed file. */
static char *choose_preload(const char *installed) {
    bool is_usable = fits_ld_preload(installed) && (geteuid() != 0 || files_is_public(installed));
    char *copy = is_usable ? NULL : copy_to_any_cache(installed);
    return copy || !fits_ld_preload(installed) ? copy : xstrdup(installed);
}

bool launch_export_preload(struct error *error) {
    char path[PATH_MAX];
    if (!library_locate(RUN_LIBRARY, path, error))
        return false;
    char *preload = choose_preload(path);
    if (!preload)
        return error_set(error,
                         "move vmctop to a path with no space, colon or $, or set XDG_CACHE_HOME",
                         "LD_PRELOAD cannot name %s, and there is no cache to copy it to", path);
    setenv(RUN_PRELOAD, preload, 1);
    free(preload);
    path[strlen(path) - strlen("/" RUN_LIBRARY)] = '\0';
    setenv(RUN_AGENTS, path, 1);
    return true;
}

static int exec_child(const struct child *child) {
    execvpe(child->file, child->arguments, child->environment);
    return errno;
}

int launch_exec(char *const *command) {
    char path[PROGRAM_PATH_SIZE];
    char *value =
        xasprintf("%d %s", getpid(), program_find(*command, true, path) ? path : *command);
    setenv(RUN_COMMAND, value, 1);
    free(value);
    return child_start(&(struct child){*command, true, command, environ, exec_child, NULL});
}
