#include "source/folder.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

/* Beyond what a file system that compresses, or counts blocks late, could show. */
enum {
    HOLLOW_FROM_BYTES = 1 << 30,
    HOLLOW_RATIO = 1000
};

static const char hour_format[] = "%Y%m%dT%H";

static bool ends_with(const char *text, const char *ending) {
    size_t length = strlen(text), tail = strlen(ending);
    return length >= tail && strcasecmp(text + length - tail, ending) == 0;
}

struct folder_file *folder_describe(const char *path) {
    struct folder_file *file = memory_zeroed(1, sizeof *file + strlen(path) + 1);
    struct stat status;
    strcpy(file->path, path);
    file->hour = NAN;
    file->is_compressed = ends_with(path, ".gz");
    if (stat(path, &status) == 0) {
        file->is_hollow = status.st_size > HOLLOW_FROM_BYTES &&
                          status.st_size / HOLLOW_RATIO > status.st_blocks * 512;
        file->bytes = file->is_hollow ? (uint64_t)status.st_blocks * 512 : (uint64_t)status.st_size;
    }
    const char *name = basename(path);
    for (const struct table *const *table = stored_tables; *table; table++) {
        size_t length = strlen((*table)->name);
        struct tm parts = {0};
        if (strncmp(name, (*table)->name, length) != 0 || name[length] != '-')
            continue;
        const char *rest = strptime(name + length + 1, hour_format, &parts);
        if (rest && *rest == '_')
            rest += 1 + strspn(rest + 1, "0123456789");
        if (rest && (strcmp(rest, ".csv") == 0 || strcmp(rest, ".csv.gz") == 0)) {
            file->table = *table;
            file->hour = (double)timegm(&parts) * 1000;
        }
    }
    return file;
}

static int oldest_first(const void *left, const void *right) {
    const struct folder_file *a = *(void *const *)left, *b = *(void *const *)right;
    int order = compare_numbers(a->hour, b->hour);
    return order ? order : strverscmp(a->path, b->path);
}

bool folder_list(const char *folder, struct list *files) {
    DIR *directory = opendir(folder);
    if (!directory)
        return false;
    for (struct dirent *entry; (entry = readdir(directory));) {
        if (entry->d_name[0] == '.' ||
            !(ends_with(entry->d_name, ".csv") || ends_with(entry->d_name, ".csv.gz")))
            continue;
        char *path = memory_format("%s/%s", folder, entry->d_name);
        struct stat status;
        if (stat(path, &status) == 0 && S_ISREG(status.st_mode))
            list_add(files, folder_describe(path));
        free(path);
    }
    closedir(directory);
    if (files->count)
        qsort(files->items, files->count, sizeof(void *), oldest_first);
    for (size_t i = 1; i < files->count; i++) {
        const struct folder_file *plain = files->items[i - 1];
        struct folder_file *file = files->items[i];
        file->has_twin = file->is_compressed && strlen(file->path) == strlen(plain->path) + 3 &&
                         strncmp(file->path, plain->path, strlen(plain->path)) == 0;
    }
    return true;
}

FILE *folder_open(const char *path, int flags, const char *mode) {
    struct stat status;
    int fd = open(path, flags | O_NOFOLLOW | O_NONBLOCK | O_NOCTTY | O_CLOEXEC, 0666);
    if (fd >= 0 && fstat(fd, &status) == 0 && S_ISREG(status.st_mode))
        return fdopen(fd, mode);
    if (fd >= 0)
        close(fd);
    if (fd >= 0 || errno == ELOOP || errno == EISDIR || errno == ENXIO)
        errno = EMEDIUMTYPE;
    return NULL;
}

char *folder_path(const char *folder, const struct table *table, double hour, int number) {
    time_t seconds = (time_t)(hour / 1000);
    struct tm parts;
    char stamp[32];
    strftime(stamp, sizeof stamp, hour_format, gmtime_r(&seconds, &parts));
    return number ? memory_format("%s/%s-%s_%d.csv", folder, table->name, stamp, number)
                  : memory_format("%s/%s-%s.csv", folder, table->name, stamp);
}
