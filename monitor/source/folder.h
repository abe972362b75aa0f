/* The files of a recording: DIR/TABLE-YYYYMMDDTHH.csv, with _N before .csv for a second file of one
 * hour, and .gz after it once compressed. */
#ifndef SOURCE_FOLDER_H
#define SOURCE_FOLDER_H

#include "model/tables.h"

#include <stdint.h>

#define HOUR_MS 3600000.0

struct folder_file {
    const struct table *table; /* NULL if it is not named as the recorder does */
    double hour;               /* in ms; NAN likewise */
    bool is_compressed;
    bool has_twin; /* compression was cut short just before the plain file was removed */
    uint64_t bytes;
    char path[];
};

/* Adds a newly allocated folder_file for each CSV file, oldest first. False with errno set. */
bool folder_list(const char *folder, struct list *files);
struct folder_file *folder_describe(const char *path);

/* The caller frees it. */
char *folder_path(const char *folder, const struct table *table, double hour, int number);

#endif
