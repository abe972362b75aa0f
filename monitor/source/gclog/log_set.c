#include "source/gclog/log_set.h"

#include "host/open_files.h"
#include "host/procfs.h"
#include "source/csv/folder.h"
#include "source/csv/table_file.h"
#include "util/textfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    MAX_FILES = 10000,
    /* How far a file is searched for its first GC line. A folder may have many other logs. */
    FILE_SEARCH_BYTES = 256 << 20,
    FOLDER_SEARCH_BYTES = 16 << 20
};

#define MAX_PIPE_BYTES (UINT64_C(4) << 30)

/* "-" is standard input. */
static const char *resolve(const char *path) {
    return strcmp(path, "-") == 0 ? "/dev/stdin" : path;
}

/* Adds the regular files of a folder, or the paths that match a pattern. Returns false if the path
 * is neither. */
static bool expand(const char *path, struct vector *paths) {
    struct stat status;
    DIR *folder = opendir(path);
    for (const struct dirent *entry; folder && (entry = readdir(folder));)
        if (*entry->d_name != '.' && fstatat(dirfd(folder), entry->d_name, &status, 0) == 0 &&
            S_ISREG(status.st_mode) && status.st_size && paths->count <= MAX_FILES)
            vector_add(paths, xasprintf("%s%s%s", path, path[strlen(path) - 1] == '/' ? "" : "/",
                                        entry->d_name));
    if (folder)
        return closedir(folder) == 0;
    glob_t matches;
    if (stat(path, &status) == 0 || glob(path, 0, NULL, &matches) != 0)
        return false;
    for (size_t i = 0; i < matches.gl_pathc; i++)
        vector_add(paths, xstrdup(matches.gl_pathv[i]));
    globfree(&matches);
    return true;
}

static bool is_table(const char *path) {
    struct table_file *file =
        folder_is_csv_name(path) ? table_file_open(path, &(struct error){0}) : NULL;
    if (file)
        table_file_close(file);
    return file;
}

static bool is_pipe(const char *path) {
    struct stat status;
    int fd = textfile_open(resolve(path), true, &status, &(struct error){0});
    return fd >= 0 && close(fd) == 0 && S_ISFIFO(status.st_mode);
}

bool log_set_accepts(const char *path) {
    struct vector paths = {0};
    struct log_head head;
    struct error ignored; /* the source that takes the path reports it */
    if (is_pipe(path))
        return true;
    if (!expand(path, &paths))
        return !folder_is_csv_name(path) &&
               log_file_read_head(resolve(path), FILE_SEARCH_BYTES, &head, &ignored) &&
               (head.format != FORMAT_UNPROVED || head.other);
    bool has_table = false, has_log = false;
    for (size_t i = 0; i < paths.count && !has_table; i++)
        has_table = is_table(paths.items[i]);
    for (size_t i = 0; i < paths.count && !has_table && !has_log; i++)
        has_log = !folder_is_csv_name(paths.items[i]) &&
                  log_file_read_head(paths.items[i], FOLDER_SEARCH_BYTES, &head, &ignored) &&
                  head.format != FORMAT_UNPROVED;
    vector_free_items(&paths);
    return has_log;
}

/* The console reads a log again at each seek, so a pipe's is kept in a file. */
static bool spool(struct log_set *set, const char *path, struct error *error) {
    const char *folder = getenv("TMPDIR");
    folder = folder && *folder ? folder : "/tmp";
    if (set->spool_fd)
        return error_set(error, "join them with cat", "only one pipe can be read");
    int from = textfile_open(resolve(path), true, &(struct stat){0}, error);
    if (from < 0)
        return false;
    set->spool_fd = open(folder, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ssize_t length = set->spool_fd < 0 ? -1 : 1;
    uint64_t total = 0;
    while (length > 0 && total <= MAX_PIPE_BYTES)
        total += (uint64_t)(length = splice(from, NULL, set->spool_fd, NULL, 1 << 20, 0));
    if (length < 0)
        error_set_errno(error, errno, "set TMPDIR to a folder with room", "cannot keep it in %s",
                        folder);
    else if (length > 0)
        error_set(error, "save it as a file", "a pipe may give up to 4 GiB");
    close(from);
    return length == 0;
}

static bool add_file(struct log_set *set, const char *path, const char *label, uint64_t max_bytes,
                     struct error *error) {
    struct log_head head;
    struct stat status = {0};
    if (!log_file_read_head(path, max_bytes, &head, error))
        return error_wrap(error, "%s", label);
    if (head.format == FORMAT_UNPROVED && head.other)
        return error_set(error, head.other_fix, "%s is %s", label, head.other);
    if (head.format == FORMAT_UNPROVED)
        return error_set(error, is_pipe(label) ? "a recording must be a regular file" : NULL,
                         "%s has no line of a GC log", label);
    stat(path, &status);
    size_t path_size = strlen(path) + 1;
    struct log_entry *entry = xcalloc(1, sizeof *entry + path_size + strlen(label) + 1);
    entry->head = head;
    entry->bytes = (uint64_t)status.st_size;
    strcpy(entry->path, path);
    entry->label = strcpy(entry->path + path_size, label);
    const char *name = strcmp(path, label) == 0 ? basename(label) : "stdin";
    snprintf(entry->stem, sizeof entry->stem, "%.*s", (int)rotated_stem_length(name), name);
    vector_add(&set->entries, entry);
    return true;
}

/* Of several files, one that is no log only causes a warning. */
static bool add_path(struct log_set *set, const char *path, bool is_alone, struct error *error) {
    struct vector paths = {0};
    bool is_group = expand(path, &paths), is_spooled = !is_group && is_pipe(path);
    if (is_spooled && !spool(set, path, error))
        return error_wrap(error, "%s", path);
    if (!is_group)
        vector_add(&paths,
                   xstrdup(is_spooled ? procfs_fd_path(set->spool_fd).text : resolve(path)));
    bool ok = set->entries.count + paths.count <= MAX_FILES ||
              error_set(error, "name fewer", "%s has over 10,000 files", path);
    for (size_t i = 0; ok && i < paths.count; i++) {
        const char *file = paths.items[i];
        if (add_file(set, file, is_group ? file : path,
                     is_group ? FOLDER_SEARCH_BYTES : FILE_SEARCH_BYTES, error))
            continue;
        ok = is_group || !is_alone;
        vector_add(&set->warnings, xasprintf("%s; it is left out", error->cause));
    }
    vector_free_items(&paths);
    return ok;
}

/* Returns the best kind of stamp that all files have, or STAMP_KINDS. */
static enum stamp_kind common_kind(const struct vector *entries) {
    static const enum stamp_kind preferred[] = {STAMP_DATE, STAMP_RECEIVED, STAMP_UPTIME,
                                                STAMP_NANOS};
    unsigned kinds = ~0U;
    for (size_t i = 0; i < entries->count; i++) {
        const struct log_entry *entry = entries->items[i];
        kinds &= entry->head.stamp.kinds ? entry->head.stamp.kinds : ~0U;
    }
    for (size_t i = 0; i < COUNT_OF(preferred); i++)
        if (kinds >> preferred[i] & 1)
            return preferred[i];
    return STAMP_KINDS;
}

static int compare(uint64_t a, uint64_t b) {
    return (a > b) - (a < b);
}

/* Copies of one file come together, the longest first. */
static int by_content(const void *left, const void *right) {
    const struct log_entry *a = *(void *const *)left, *b = *(void *const *)right;
    int order = compare(a->head.hash, b->head.hash);
    order = order ? order : compare(b->bytes, a->bytes);
    return order ? order : strverscmp(a->path, b->path);
}

static bool is_current(const struct log_entry *entry) {
    return strcmp(basename(entry->path), entry->stem) == 0;
}

/* Of files that begin in the same millisecond of the same GC, only the last can go on beyond it.
 * The others have nothing but their numbers to order them. */
static int by_start(const void *left, const void *right, void *context) {
    const struct log_entry *a = *(void *const *)left, *b = *(void *const *)right;
    enum stamp_kind kind = *(const enum stamp_kind *)context;
    int order = kind < STAMP_KINDS ? compare(a->head.stamp.ns[kind], b->head.stamp.ns[kind]) : 0;
    order = order ? order : compare(a->head.id, b->head.id);
    order = order ? order : compare(b->head.is_startup, a->head.is_startup);
    order = order ? order : compare(b->head.is_instant, a->head.is_instant);
    order = order ? order : compare(is_current(a), is_current(b));
    return order ? order : strverscmp(a->path, b->path);
}

static void drop_copies(struct log_set *set) {
    struct vector *entries = &set->entries;
    qsort(entries->items, entries->count, sizeof *entries->items, by_content);
    size_t kept = 0;
    for (size_t i = 0; i < entries->count; i++) {
        struct log_entry *entry = entries->items[i], *last = kept ? entries->items[kept - 1] : NULL;
        if (!last || last->head.hash != entry->head.hash || !entry->head.stamp.kinds) {
            entries->items[kept++] = entry;
            continue;
        }
        vector_add(&set->warnings,
                   xasprintf("%s is a copy of %s; it is left out", entry->label, last->label));
        free(entry);
    }
    entries->count = kept;
}

static void point_to_older_files(struct log_set *set, const char *path) {
    const struct log_entry *entry = set->entries.items[0];
    glob_t matches;
    char *pattern = xasprintf("%s.[0-9]*", path);
    if (!entry->head.is_startup && glob(pattern, GLOB_NOSORT, NULL, &matches) == 0) {
        vector_add(&set->warnings,
                   xasprintf("%s has been rotated; name '%s*' to read all of it", path, path));
        globfree(&matches);
    }
    free(pattern);
}

bool log_set_load(struct log_set *set, const char *const *paths, struct error *error) {
    for (size_t i = 0; paths[i]; i++)
        if (!add_path(set, paths[i], !paths[1], error)) {
            vector_free_items(&set->warnings);
            return false;
        }
    if (!set->entries.count)
        return error_set(error, "of several files, only GC logs can be read together",
                         "none of the files is a GC log");
    enum stamp_kind kind = common_kind(&set->entries);
    drop_copies(set);
    qsort_r(set->entries.items, set->entries.count, sizeof *set->entries.items, by_start, &kind);
    if (!paths[1] && set->entries.count == 1)
        point_to_older_files(set, paths[0]);
    return true;
}

void log_set_free(struct log_set *set) {
    vector_free_items(&set->entries);
    vector_free_items(&set->warnings);
    if (set->spool_fd > 0)
        close(set->spool_fd);
}
