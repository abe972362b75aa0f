/* Finds and reads the log files that a process is writing, also in a container, and the files that
 * they were rotated into. Root opens them with the process's own rights, and every call gives up
 * after a second, as on a file server that is down. */
#ifndef HOST_OPEN_FILES_H
#define HOST_OPEN_FILES_H

#include "host/identity.h"

#include <limits.h>
#include <stddef.h>

enum {
    OPEN_FILES_MAX = 128,
    OPEN_FILE_BLOCK_BYTES = 64 << 10
};

struct open_file {
    int fd;     /* ours, for reading */
    int number; /* the process's descriptor, or -1 */
    dev_t device;
    ino_t inode;
    off_t size;
    double changed_time; /* in milliseconds since 1970 */
    char name[NAME_MAX + 1];
};

struct open_files {
    size_t count;
    struct open_file at[OPEN_FILES_MAX];
};

/* Lists the regular files that the process has open for writing, among its lowest descriptors. */
bool open_files_of(const struct identity *process, struct open_files *files);

/* Returns a descriptor of the file's folder, or -1. */
int open_file_folder(const struct identity *process, const struct open_file *file);

/* Lists the file's siblings that differ from it only by rotation and were made after `since_time`,
 * in the order in which they were written: either those before it, or those after it. */
bool open_files_rotated(const struct identity *process, int folder, const struct open_file *file,
                        double since_time, bool wants_later, struct open_files *files);

void open_files_close(struct open_files *files);

/* Updates the size, and says whether the file has lost its name. Returns false on timeout. */
bool open_file_check(int folder, struct open_file *file, bool *was_renamed);

/* Whether the process still has the file open, or the one that has taken its name. */
bool open_file_is_held(const struct identity *process, int folder, const struct open_file *file);

/* Reads up to OPEN_FILE_BLOCK_BYTES. Returns how many, or -1. */
ssize_t open_file_read(const struct open_file *file, off_t offset, char *block, size_t size);

/* Returns the length of a file's name without the numbers and endings of rotation. */
size_t rotated_stem_length(const char *name);

#endif
