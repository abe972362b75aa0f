/* The files of a recording: DIR/TABLE-YYYYMMDDTHH.csv, with _N before .csv for a second file of one
 * hour, and .gz after it once compressed. */
#ifndef SOURCE_FOLDER_H
#define SOURCE_FOLDER_H

#include "model/tables.h"

#include <stdint.h>
#include <stdio.h>

#define HOUR_MS 3600000.0

struct folder_file {
    const struct table *table; /* NULL if it is not named as the recorder does */
    double hour;               /* in ms; NAN likewise */
    bool is_compressed;
    bool has_twin;  /* compression was cut short just before the plain file was removed */
    bool is_hollow; /* nearly all holes, as no recorded file is */
    uint64_t bytes; /* without those holes */
    char path[];
};

/* Adds a newly allocated folder_file for each CSV file, oldest first. False with errno set. */
bool folder_list(const char *folder, struct list *files);
struct folder_file *folder_describe(const char *path);

/* For the recorder, which must not write through a link nor wait for a FIFO. NULL with errno set,
 * to EMEDIUMTYPE if it is no regular file. */
FILE *folder_open(const char *path, int flags, const char *mode);

/* The caller frees it. */
char *folder_path(const char *folder, const struct table *table, double hour, int number);

#endif
