#include "host/open_files.h"

#include "host/as_user.h"
#include "host/open_in_root.h"
#include "host/procfs.h"
#include "util/alloc.h"
#include "util/timeout.h"

#include <ctype.h>
#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    /* A JVM opens its logs before anything else, and a new file gets the number of the old one. */
    MAX_DESCRIPTORS = 256,
    MAX_FOLDER_ENTRIES = 100000
};

static size_t without_suffix(const char *name, size_t length, const char *suffix) {
    size_t size = strlen(suffix);
    return length > size && strncmp(name + length - size, suffix, size) == 0 ? length - size
                                                                             : length;
}

size_t rotated_stem_length(const char *name) {
    size_t length = without_suffix(name, without_suffix(name, strlen(name), ".gz"), ".current");
    for (size_t at = length;; length = --at) {
        while (at && isdigit((unsigned char)name[at - 1]))
            at--;
        if (at == length || at < 2 || !strchr(".-_", name[at - 1]))
            return length;
    }
}

static double time_ms(struct statx_timestamp time) {
    return (double)time.tv_sec * 1000 + time.tv_nsec / 1e6;
}

/* `made_time` may be NULL. Where the file system does not keep it, it is that of the last change.
 */
static bool describe(int folder, const char *path, int flags, struct open_file *file,
                     double *made_time) {
    struct statx status;
    if (statx(folder, path, flags, STATX_BASIC_STATS | STATX_BTIME, &status) != 0 ||
        !S_ISREG(status.stx_mode))
        return false;
    file->device = (dev_t)status.stx_dev_major << 32 | status.stx_dev_minor;
    file->inode = status.stx_ino;
    file->size = (off_t)status.stx_size;
    file->changed_time = time_ms(status.stx_mtime);
    if (made_time)
        *made_time = status.stx_mask & STATX_BTIME ? time_ms(status.stx_btime) : file->changed_time;
    return true;
}

static bool is_same(const struct open_file *a, const struct open_file *b) {
    return a->device == b->device && a->inode == b->inode;
}

/* One struct serves all jobs, since a job may touch nothing else. */
struct job {
    struct identity process;
    int folder;
    struct open_file file;
    double since_time;
    bool wants_later, answer;
    struct open_files files; /* last, so that a job that has none can leave it out */
};

#define JOB_WITHOUT_FILES offsetof(struct job, files)

static void reopen_all(void *data) {
    struct job *job = data;
    struct open_files *files = &job->files;
    for (size_t i = 0; i < files->count; i++)
        files->at[i].fd = reopen_regular_file(files->at[i].fd);
    job->answer = true;
}

/* A descriptor's link has the mode that the process opened it with. */
static void each_written_file(struct job *job,
                              bool (*visit)(struct job *job, int table, const char *number)) {
    DIR *table = opendir(procfs_path(job->process.pid, "fd").text);
    struct stat link;
    size_t seen = 0;
    for (const struct dirent *entry; table && seen++ < MAX_DESCRIPTORS && (entry = readdir(table));)
        if (fstatat(dirfd(table), entry->d_name, &link, AT_SYMLINK_NOFOLLOW) == 0 &&
            S_ISLNK(link.st_mode) && link.st_mode & S_IWUSR &&
            !visit(job, dirfd(table), entry->d_name))
            break;
    if (table)
        closedir(table);
}

static bool add_written_file(struct job *job, int table, const char *number) {
    struct open_file file = {.number = (int)strtol(number, NULL, 10)};
    char path[PATH_MAX];
    ssize_t length = readlinkat(table, number, path, sizeof path - 1);
    /* An agent's own log is a memfd. */
    if (length <= 0 || *path != '/' || strncmp(path, "/memfd:", 7) == 0 ||
        (file.fd = openat(table, number, O_PATH | O_CLOEXEC)) < 0)
        return true;
    path[length] = '\0';
    snprintf(file.name, sizeof file.name, "%.*s", NAME_MAX, basename(path));
    if (describe(file.fd, "", AT_EMPTY_PATH, &file, NULL))
        job->files.at[job->files.count++] = file;
    else
        close(file.fd);
    return job->files.count < OPEN_FILES_MAX;
}

static void list_written_files(void *data) {
    struct job *job = data;
    struct open_files *files = &job->files;
    each_written_file(job, add_written_file);
    as_user(job->process.uid, job->process.gid, reopen_all, job);
    if (!job->answer)
        open_files_close(files);
    size_t kept = 0;
    for (size_t i = 0; i < files->count; i++)
        if (files->at[i].fd >= 0)
            files->at[kept++] = files->at[i];
    files->count = kept;
}

bool open_files_of(const struct identity *process, struct open_files *files) {
    struct job job = {.process = *process};
    bool has_ended = run_with_timeout(list_written_files, &job, sizeof job);
    *files = job.files;
    return has_ended;
}

static bool compare_written_file(struct job *job, int table, const char *number) {
    struct open_file held;
    job->answer =
        describe(table, number, AT_STATX_DONT_SYNC, &held, NULL) && is_same(&held, &job->file);
    return !job->answer;
}

static void find_written_file(void *data) {
    struct job *job = data;
    each_written_file(job, compare_written_file);
    if (!job->answer &&
        describe(job->folder, job->file.name, AT_SYMLINK_NOFOLLOW, &job->file, NULL))
        each_written_file(job, compare_written_file);
}

bool open_file_is_held(const struct identity *process, int folder, const struct open_file *file) {
    struct job job = {.process = *process, .folder = folder, .file = *file};
    return run_with_timeout(find_written_file, &job, JOB_WITHOUT_FILES) && job.answer;
}

static bool has_its_name(int folder, const struct open_file *file) {
    struct open_file named;
    return describe(folder, file->name, AT_SYMLINK_NOFOLLOW, &named, NULL) && is_same(&named, file);
}

/* The link gives a container's path as the container sees it, but a chroot's as we do. */
static void find_folder(void *data) {
    struct job *job = data;
    char path[PATH_MAX], link[24];
    snprintf(link, sizeof link, "fd/%d", job->file.number);
    char *slash =
        procfs_read_link(job->process.pid, link, path, sizeof path) ? strrchr(path, '/') : NULL;
    if (!slash)
        return;
    slash[1] = '\0';
    for (int attempt = 0; attempt < 2 && job->folder < 0; attempt++) {
        int folder = attempt ? open(path, O_PATH | O_DIRECTORY | O_CLOEXEC)
                             : open_in_root(job->process.pid, path, O_PATH | O_DIRECTORY);
        if (folder >= 0 && has_its_name(folder, &job->file))
            job->folder = folder;
        else if (folder >= 0)
            close(folder);
    }
}

int open_file_folder(const struct identity *process, const struct open_file *file) {
    struct job job = {.process = *process, .folder = -1, .file = *file};
    run_with_timeout(find_folder, &job, JOB_WITHOUT_FILES);
    return job.folder;
}

/* Two files may end in one tick of the clock. Their numbers then decide, and wrap around to 0. */
static int by_age(const void *left, const void *right) {
    const struct open_file *a = left, *b = right;
    if (a->changed_time != b->changed_time)
        return a->changed_time < b->changed_time ? -1 : 1;
    const char *a_end = a->name + rotated_stem_length(a->name);
    const char *b_end = b->name + rotated_stem_length(b->name);
    if (!*a_end || !*b_end)
        return !*a_end - !*b_end;
    long step = strtol(a_end + 1, NULL, 10) - strtol(b_end + 1, NULL, 10);
    return (labs(step) > 2 ? -1 : 1) * ((step > 0) - (step < 0));
}

/* Returns the siblings and the file itself, under the name that it has now. */
static struct open_file *list_siblings(struct job *job, DIR *folder, size_t *count) {
    size_t stem = rotated_stem_length(job->file.name), seen = 0;
    struct open_file *all = xcalloc(1, sizeof *all);
    describe(job->file.fd, "", AT_EMPTY_PATH, &job->file, NULL);
    all[0] = job->file;
    *count = 1;
    struct open_file current = {0};
    describe(dirfd(folder), job->file.name, AT_SYMLINK_NOFOLLOW, &current, NULL);
    for (const struct dirent *entry; seen++ < MAX_FOLDER_ENTRIES && (entry = readdir(folder));) {
        struct open_file file = {.number = -1};
        double made_time;
        snprintf(file.name, sizeof file.name, "%s", entry->d_name);
        if (strncmp(file.name, job->file.name, stem) != 0 ||
            rotated_stem_length(file.name) != stem || strstr(file.name + stem, ".gz") ||
            !describe(dirfd(folder), file.name, AT_SYMLINK_NOFOLLOW, &file, &made_time))
            continue;
        /* It was rotated during the listing, which may then lack the file before this one. */
        if (strcmp(file.name, job->file.name) == 0 && !is_same(&file, &current))
            continue;
        if (is_same(&file, &job->file)) {
            memcpy(all[0].name, file.name, sizeof file.name);
        } else if (file.size && made_time >= job->since_time) {
            all = xreallocarray(all, *count + 1, sizeof *all);
            all[(*count)++] = file;
        }
    }
    qsort(all, *count, sizeof *all, by_age);
    return all;
}

static void open_siblings(void *data) {
    struct job *job = data;
    int fd = openat(job->folder, ".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    DIR *folder = fd < 0 ? NULL : fdopendir(fd);
    if (!folder)
        return;
    size_t count, own = 0;
    struct open_file *all = list_siblings(job, folder, &count);
    while (!is_same(&all[own], &job->file))
        own++;
    size_t first = job->wants_later ? own + 1 : 0, end = job->wants_later ? count : own;
    for (size_t i = end - first > OPEN_FILES_MAX ? end - OPEN_FILES_MAX : first; i < end; i++) {
        struct open_file opened = all[i];
        opened.fd = reopen_regular_file(openat(fd, opened.name, O_PATH | O_NOFOLLOW | O_CLOEXEC));
        if (opened.fd < 0)
            continue;
        /* It was rotated meanwhile. The next look finds it under its new name. */
        if (!describe(opened.fd, "", AT_EMPTY_PATH, &opened, NULL) || !is_same(&opened, &all[i])) {
            close(opened.fd);
            break;
        }
        job->files.at[job->files.count++] = opened;
    }
    free(all);
    closedir(folder);
}

static void open_siblings_as_user(void *data) {
    struct job *job = data;
    as_user(job->process.uid, job->process.gid, open_siblings, job);
}

bool open_files_rotated(const struct identity *process, int folder, const struct open_file *file,
                        double since_time, bool wants_later, struct open_files *files) {
    struct job job = {*process, folder, *file, since_time, .wants_later = wants_later};
    bool has_ended = folder < 0 || run_with_timeout(open_siblings_as_user, &job, sizeof job);
    *files = job.files;
    return has_ended;
}

void open_files_close(struct open_files *files) {
    for (; files->count; files->count--)
        close(files->at[files->count - 1].fd);
}

/* The name comes first, so that the size of a file that has lost it is final. */
static void check_file(void *data) {
    struct job *job = data;
    job->answer = job->folder >= 0 && !has_its_name(job->folder, &job->file);
    describe(job->file.fd, "", AT_EMPTY_PATH, &job->file, NULL);
}

bool open_file_check(int folder, struct open_file *file, bool *was_renamed) {
    struct job job = {.folder = folder, .file = *file};
    bool has_ended = run_with_timeout(check_file, &job, JOB_WITHOUT_FILES);
    *file = job.file;
    *was_renamed = job.answer;
    return has_ended;
}

struct read_job {
    int fd;
    off_t offset;
    ssize_t length;
    char block[OPEN_FILE_BLOCK_BYTES];
};

static void read_block(void *data) {
    struct read_job *job = data;
    job->length = pread(job->fd, job->block, (size_t)job->length, job->offset);
}

ssize_t open_file_read(const struct open_file *file, off_t offset, char *block, size_t size) {
    static struct read_job job;
    size = size < sizeof job.block ? size : sizeof job.block;
    job.fd = file->fd;
    job.offset = offset;
    job.length = (ssize_t)size;
    if (!run_with_timeout(read_block, &job, offsetof(struct read_job, block) + size) ||
        job.length < 0)
        return -1;
    memcpy(block, job.block, (size_t)job.length);
    return job.length;
}
