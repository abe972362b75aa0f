#include "source/csv/folder.h"

#include "model/tables.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* No file system that compresses or delays allocation makes an ordinary file look this sparse. */
enum {
    SPARSE_MIN_BYTES = 1 << 30,
    SPARSE_RATIO = 1000
};

static const char hour_format[] = "%Y%m%dT%H";

static bool ends_with(const char *text, const char *suffix) {
    size_t length = strlen(text), suffix_length = strlen(suffix);
    return length >= suffix_length && strcasecmp(text + length - suffix_length, suffix) == 0;
}

static struct folder_file *describe(const char *path, const struct stat *status) {
    struct folder_file *file = xcalloc(1, sizeof *file + strlen(path) + 1);
    strcpy(file->path, path);
    file->hour = file->steady_end = NAN;
    file->is_compressed = ends_with(path, ".gz");
    file->is_sparse = status->st_size > SPARSE_MIN_BYTES &&
                      status->st_size / SPARSE_RATIO > status->st_blocks * 512;
    file->bytes = file->is_sparse ? (uint64_t)status->st_blocks * 512 : (uint64_t)status->st_size;
    return file;
}

struct folder_file *folder_describe_file(const char *path) {
    struct stat status;
    return describe(path, stat(path, &status) == 0 ? &status : &(struct stat){0});
}

static void parse_name(struct folder_file *file, const char *name,
                       const struct clock_steps *steps) {
    for (const struct table *const *table = stored_tables; *table; table++) {
        size_t length = strlen((*table)->name);
        struct tm parts = {0};
        long number = 0;
        if (strncmp(name, (*table)->name, length) != 0 || name[length] != '-')
            continue;
        const char *rest = strptime(name + length + 1, hour_format, &parts);
        if (rest && *rest == '_') {
            number = labs(strtol(rest + 1, NULL, 10) % INT_MAX);
            rest += 1 + strspn(rest + 1, "0123456789");
        }
        if (rest && (strcmp(rest, ".csv") == 0 || strcmp(rest, ".csv.gz") == 0)) {
            file->table = *table;
            file->hour = (double)timegm(&parts) * 1000;
            file->period = steps_period_of_file(steps, file->hour, number);
            file->steady_end = steps_end_of_hour(steps, file->period, file->hour);
        }
    }
}

static int compare_write_order(const void *left, const void *right) {
    const struct folder_file *a = *(void *const *)left, *b = *(void *const *)right;
    int order = !a->table - !b->table;
    if (!order)
        order = moment_compare((struct moment){a->period, a->hour},
                               (struct moment){b->period, b->hour});
    return order ? order : strverscmp(a->path, b->path);
}

bool folder_is_csv_name(const char *name) {
    return name[0] != '.' && (ends_with(name, ".csv") || ends_with(name, ".csv.gz"));
}

bool folder_is_summary_name(const char *name) {
    return strncmp(name, SUMMARY_PREFIX, strlen(SUMMARY_PREFIX)) == 0 &&
           strptime(name + strlen(SUMMARY_PREFIX), hour_format, &(struct tm){0});
}

bool folder_list(const char *folder, const struct clock_steps *steps, struct vector *files) {
    DIR *directory = opendir(folder);
    if (!directory)
        return false;
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (!folder_is_csv_name(entry->d_name))
            continue;
        char *path = xasprintf("%s/%s", folder, entry->d_name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode)) {
            struct folder_file *file = describe(path, &status);
            parse_name(file, entry->d_name, steps);
            vector_add(files, file);
        }
        free(path);
    }
    closedir(directory);
    if (files->count)
        qsort(files->items, files->count, sizeof(void *), compare_write_order);
    return true;
}

mode_t folder_file_mode(const char *folder) {
    struct stat status;
    bool is_shared = stat(folder, &status) == 0 && status.st_mode & S_ISGID &&
                     (status.st_mode & (S_IRGRP | S_IRWXO)) == S_IRGRP;
    return S_IRUSR | S_IWUSR | (is_shared ? S_IRGRP : 0);
}

/* The umask is overridden, because it cannot tell a shared folder from a private one. */
static void set_mode(int fd, const char *path) {
    char *folder = xasprintf("%.*s.", (int)(basename(path) - path), path);
    fchmod(fd, folder_file_mode(folder));
    free(folder);
}

FILE *folder_open(const char *path, int flags, const char *mode) {
    struct stat status;
    int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode)) {
        if (flags & O_CREAT && status.st_size == 0)
            set_mode(fd, path);
        return fdopen(fd, mode);
    }
    if (fd >= 0)
        close(fd);
    if (fd >= 0 || errno == ELOOP || errno == EISDIR || errno == ENXIO)
        errno = EMEDIUMTYPE;
    return NULL;
}

bool folder_load_steps(const char *folder, struct clock_steps *steps) {
    char *path = xasprintf("%s/" CLOCK_FILE, folder);
    FILE *file = folder_open(path, O_RDONLY, "r");
    free(path);
    *steps = (struct clock_steps){0};
    if (!file)
        return false;
    bool ok = steps_read(steps, file);
    fclose(file);
    return ok;
}

char *folder_path(const char *folder, const struct table *table, double hour, int number) {
    time_t seconds = (time_t)(hour / 1000);
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, hour_format, gmtime_r(&seconds, &parts));
    return number ? xasprintf("%s/%s-%s_%d.csv", folder, table->name, stamp, number)
                  : xasprintf("%s/%s-%s.csv", folder, table->name, stamp);
}

/* An hour that was recorded twice differs in the number after its stamp, so that is kept. */
char *folder_summary_path(const struct folder_file *file) {
    const char *name = basename(file->path), *stamp = name + strlen(file->table->name) + 1;
    return xasprintf("%.*s" SUMMARY_PREFIX "%.*s", (int)(name - file->path), file->path,
                     (int)strcspn(stamp, "."), stamp);
}
