#include "source/hourly/storage.h"

#include "source/hourly/format.h"
#include "util/text.h"

#include <dirent.h>
#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>

enum {
    MAX_SUMMARY_BYTES = 1 << 30,
    CACHE_AGE_S = 14 * 24 * 3600,
    /* File times come from a clock that ticks at least this often. */
    TICK_MS = 20
};

struct file_header {
    char magic[8];
    uint64_t format, fingerprint, length, checksum;
};

static struct file_header header_for(const struct hour_state *state) {
    return (struct file_header){
        {'v', 'm', 'c', 'h', 'o', 'u', 'r', '\n'}, hourly_format_id(), state->fingerprint, 0, 0};
}

/* The time of the last change of status cannot be set, so no edit can hide. */
static uint64_t add_to_fingerprint(uint64_t hash, const char *path, const struct stat *status) {
    const uint64_t facts[] = {(uint64_t)status->st_size,        status->st_ino,
                              (uint64_t)status->st_mtim.tv_sec, (uint64_t)status->st_mtim.tv_nsec,
                              (uint64_t)status->st_ctim.tv_sec, (uint64_t)status->st_ctim.tv_nsec};
    return text_hash(text_hash(hash, basename(path), strlen(basename(path))), facts, sizeof facts);
}

bool hourly_examine(const struct hour *hour, struct hour_state *state) {
    *state = (struct hour_state){.fingerprint = TEXT_HASH_START + hour->may_have_findings,
                                 .mode = S_IRUSR | S_IWUSR | S_IRGRP | S_IROTH};
    bool is_fresh = false;
    for (size_t i = 0; i < hour->files.count; i++) {
        const struct folder_file *file = hour->files.items[i];
        struct stat status;
        if (stat(file->path, &status) != 0)
            return false;
        state->fingerprint = add_to_fingerprint(state->fingerprint, file->path, &status);
        state->owner = i == 0 || state->owner == status.st_uid ? status.st_uid : (uid_t)-1;
        state->mode &= status.st_mode & (i == 0 || state->group == status.st_gid ? ~0U : S_IRWXU);
        state->group = status.st_gid;
        double changed_ms =
            (double)status.st_ctim.tv_sec * 1e3 + (double)status.st_ctim.tv_nsec / 1e6;
        is_fresh |= fabs(time_now_ms() - changed_ms) < TICK_MS;
    }
    /* Another change within the same tick would leave the fingerprint as it is. */
    if (is_fresh)
        usleep(TICK_MS * 1000);
    return true;
}

static char *folder_of(const struct hour *hour) {
    const char *path = hour->summary_path;
    return xasprintf("%.*s.", (int)(basename(path) - path), path);
}

/* The cache */

static bool is_own_folder(const char *path) {
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode) && status.st_uid == geteuid();
}

/* Under sudo the environment may name another user's folders. The caller frees the result. */
static char *cache_folder(bool creates) {
    const char *cache = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    char *path = cache && *cache == '/'                        ? xstrdup(cache)
                 : home && *home == '/' && is_own_folder(home) ? xasprintf("%s/.cache", home)
                                                               : NULL;
    static const char *const steps[] = {"/vmctop", "/summaries", ""};
    for (size_t i = 0; path && i < COUNT_OF(steps); i++) {
        if (creates)
            mkdir(path, S_IRWXU);
        char *parent = path;
        path = is_own_folder(parent) ? xasprintf("%s%s", parent, steps[i]) : NULL;
        free(parent);
    }
    return path;
}

static char *cache_path(const struct hour *hour, bool creates) {
    char *folder = folder_of(hour), *cache = cache_folder(creates);
    char *real = realpath(folder, NULL), *path = NULL;
    if (cache && real)
        path =
            xasprintf("%s/%016" PRIx64 "%s", cache, text_hash(TEXT_HASH_START, real, strlen(real)),
                      basename(hour->summary_path));
    free(folder);
    free(cache);
    free(real);
    return path;
}

void hourly_expire_cache(void) {
    char *cache = cache_folder(false);
    DIR *directory = cache ? opendir(cache) : NULL;
    free(cache);
    if (!directory)
        return;
    struct stat status;
    for (const struct dirent *entry; (entry = readdir(directory));)
        if (strstr(entry->d_name, SUMMARY_PREFIX) &&
            fstatat(dirfd(directory), entry->d_name, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
            status.st_mtime < time(NULL) - CACHE_AGE_S)
            unlinkat(dirfd(directory), entry->d_name, 0);
    closedir(directory);
}

/* Reading */

/* Whoever else can write to the folder must not decide what the recording says. */
static bool is_trusted(const struct stat *status, const struct hour_state *state) {
    return (status->st_uid == state->owner || status->st_uid == geteuid()) &&
           !(status->st_mode & (S_IWGRP | S_IWOTH));
}

/* Returns the file after its header, or NULL unless that is right. */
static FILE *open_current(const char *path, const struct hour_state *state,
                          struct file_header *header) {
    FILE *file = path ? folder_open(path, O_RDONLY, "r") : NULL;
    struct file_header expected = header_for(state);
    struct stat status;
    if (!file || (fstat(fileno(file), &status) == 0 && is_trusted(&status, state) &&
                  fread(header, sizeof *header, 1, file) == 1 &&
                  memcmp(header, &expected, offsetof(struct file_header, length)) == 0 &&
                  header->length && header->length <= MAX_SUMMARY_BYTES &&
                  header->length + sizeof *header == (uint64_t)status.st_size))
        return file;
    fclose(file);
    return NULL;
}

/* Frees the path. */
static bool load(char *path, const struct hour_state *state, struct codec *codec) {
    struct file_header header;
    FILE *file = open_current(path, state, &header);
    free(path);
    if (!file)
        return false;
    uint8_t *bytes = xreallocarray(NULL, header.length, 1);
    bool is_sound = fread(bytes, header.length, 1, file) == 1 &&
                    crc32_z(0, bytes, header.length) == header.checksum;
    fclose(file);
    if (is_sound)
        *codec = (struct codec){.is_reading = true, .bytes = bytes, .length = header.length};
    else
        free(bytes);
    return is_sound;
}

bool hourly_load(const struct hour *hour, const struct hour_state *state, struct codec *codec) {
    return load(xstrdup(hour->summary_path), state, codec) ||
           load(cache_path(hour, false), state, codec);
}

bool hourly_is_current(const struct hour *hour, const struct hour_state *state) {
    FILE *file = open_current(hour->summary_path, state, &(struct file_header){0});
    if (file)
        fclose(file);
    return file;
}

/* Writing */

static bool write_file(int fd, const struct hour_state *state, const struct codec *summary) {
    struct file_header header = header_for(state);
    header.length = summary->length;
    header.checksum = crc32_z(0, summary->bytes, summary->length);
    /* Writing past this limit would raise SIGXFSZ. */
    struct rlimit limit;
    if (summary->length > MAX_SUMMARY_BYTES ||
        (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < sizeof header + summary->length))
        return false;
    bool has_group = state->mode & S_IRWXG && fchown(fd, (uid_t)-1, state->group) == 0;
    return write(fd, &header, sizeof header) == sizeof header &&
           write(fd, summary->bytes, summary->length) == (ssize_t)summary->length &&
           fchmod(fd, has_group ? state->mode : state->mode & S_IRWXU) == 0;
}

/* Frees the path. There is no fsync, since the checksum shows what a crash has lost. */
static bool keep(char *path, const struct hour_state *state, const struct codec *summary) {
    if (!path)
        return false;
    char *temporary = xasprintf("%s.XXXXXX", path);
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, &before);
    int fd = mkostemp(temporary, O_CLOEXEC);
    bool is_kept = fd >= 0 && write_file(fd, state, summary);
    is_kept = fd >= 0 && close(fd) == 0 && is_kept && rename(temporary, path) == 0;
    if (fd >= 0 && !is_kept)
        unlink(temporary);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    free(temporary);
    free(path);
    return is_kept;
}

/* Root could write to a folder that has been made read-only, but its mode says what is wanted. */
bool hourly_keep_beside(const struct hour *hour, const struct hour_state *state,
                        const struct codec *summary) {
    struct stat status;
    char *folder = folder_of(hour);
    bool is_writable = stat(folder, &status) == 0 && status.st_mode & S_IWUSR;
    free(folder);
    return is_writable && state->owner == geteuid() &&
           keep(xstrdup(hour->summary_path), state, summary);
}

bool hourly_keep_in_cache(const struct hour *hour, const struct hour_state *state,
                          const struct codec *summary) {
    struct hour_state private = *state;
    private.mode = S_IRUSR | S_IWUSR;
    return keep(cache_path(hour, true), &private, summary);
}
