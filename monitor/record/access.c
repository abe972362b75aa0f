#include "record/access.h"

#include "record/log.h"
#include "source/csv/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define LOCK_FILE ".lock"

static bool make_folders(const char *folder) {
    char *path = xstrdup(folder);
    for (char *slash = path; *slash && (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, slash[1 + strspn(slash + 1, "/")] ? 0755 : S_IRWXU);
    }
    free(path);
    return (mkdir(folder, S_IRWXU) == 0 || errno == EEXIST) && access(folder, W_OK) == 0;
}

/* Other programs may depend on the mode of a folder such as /tmp or a home directory, so only a
 * folder that holds nothing but a recording is made private. */
static bool holds_only_a_recording(DIR *directory, const struct stat *status) {
    static const char *const names[] = {
        ".", "..", "lost+found", LOCK_FILE, CLOCK_FILE, (CLOCK_FILE ".new"), COMPRESSING_FILE};
    bool is_recording = !(status->st_mode & S_ISVTX);
    for (struct dirent *entry; is_recording && (entry = readdir(directory));) {
        is_recording = folder_is_csv_name(entry->d_name) || folder_is_summary_name(entry->d_name);
        for (size_t i = 0; i < COUNT_OF(names); i++)
            is_recording |= strcmp(entry->d_name, names[i]) == 0;
    }
    return is_recording;
}

static void restrict_folder(const char *folder, DIR *directory, const struct stat *status) {
    mode_t excess = S_IRWXO | (folder_file_mode(folder) & S_IRGRP ? S_IWGRP : S_IRWXG);
    if (status->st_mode & excess && status->st_uid == geteuid() &&
        holds_only_a_recording(directory, status) &&
        fchmod(dirfd(directory), status->st_mode & ALLPERMS & ~excess) == 0)
        log_message(LOG_NOTICE, "removed other users' access to %s", folder);
}

static bool restrict_file(const char *path, mode_t allowed) {
    struct stat status;
    FILE *file = folder_open(path, O_RDONLY, "r");
    bool changed = file && fstat(fileno(file), &status) == 0 && status.st_uid == geteuid() &&
                   status.st_mode & ACCESSPERMS & ~allowed &&
                   fchmod(fileno(file), status.st_mode & allowed) == 0;
    if (file)
        fclose(file);
    return changed;
}

static void restrict_files(const char *folder) {
    struct vector files = {0};
    size_t changed = 0;
    mode_t allowed = folder_file_mode(folder);
    folder_list(folder, &(struct clock_steps){0}, &files);
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        bool is_saved_by_console =
            strncmp(basename(file->path), SAVED_PREFIX, strlen(SAVED_PREFIX)) == 0;
        changed += (file->table || is_saved_by_console) && restrict_file(file->path, allowed);
        char *summary = file->table ? folder_summary_path(file) : NULL;
        changed += summary && restrict_file(summary, allowed);
        free(summary);
    }
    vector_free_items(&files);
    if (changed)
        log_message(LOG_NOTICE, "removed other users' access to %zu files in %s", changed, folder);
}

/* In a folder that other users can write to, one of them may have created the file first. */
static bool remove_if_foreign(int directory, const char *name, uid_t folder_owner) {
    struct stat status;
    if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0 || status.st_uid == 0 ||
        status.st_uid == geteuid() || status.st_uid == folder_owner)
        return true;
    return unlinkat(directory, name, 0) == 0;
}

/* Anyone who can open a file can lock it, so only the owner may open the lock file. */
static int acquire_lock(int directory) {
    int lock =
        openat(directory, LOCK_FILE, O_RDWR | O_CREAT | O_NOFOLLOW | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (lock >= 0)
        fchmod(lock, S_IRUSR | S_IWUSR);
    /* A recorder that was just killed takes a moment to release the lock. */
    for (int tries = 200; lock >= 0 && flock(lock, LOCK_EX | LOCK_NB) != 0; usleep(10000))
        if (errno != EWOULDBLOCK || --tries == 0) {
            int error = errno;
            close(lock);
            errno = error;
            return -1;
        }
    return lock;
}

int access_lock_folder(const char *folder, struct error *error) {
    DIR *directory = make_folders(folder) ? opendir(folder) : NULL;
    struct stat status;
    int fd = directory ? dirfd(directory) : -1, lock = -1;
    if (directory && fstat(fd, &status) == 0) {
        restrict_folder(folder, directory, &status);
        if (remove_if_foreign(fd, LOCK_FILE, status.st_uid) &&
            remove_if_foreign(fd, CLOCK_FILE, status.st_uid))
            lock = acquire_lock(fd);
    }
    bool is_denied = errno == EACCES || errno == EPERM;
    if (lock >= 0)
        restrict_files(folder);
    else if (errno == EWOULDBLOCK)
        error_set(error, "stop it, or use another folder", "another recorder has locked %s",
                  folder);
    else
        error_set_errno(error, errno,
                        is_denied ? "use a folder that belongs to this user alone" : NULL,
                        "cannot record in %s", folder);
    if (directory)
        closedir(directory);
    return lock;
}
