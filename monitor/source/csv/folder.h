/* Names, lists and opens the files of a recording.
 *
 * The recorder writes DIR/TABLE-YYYYMMDDTHH.csv. Further files for the same hour have _N before the
 * .csv, and compressed files end in .gz. */
#ifndef SOURCE_CSV_FOLDER_H
#define SOURCE_CSV_FOLDER_H

#include "source/csv/clock_steps.h"
#include "table/table.h"

#include <stdint.h>
#include <sys/types.h>

#define SAVED_PREFIX "vmctop-" /* starts the names of the files that the console saves */
#define CLOCK_FILE ".clock"
#define SUMMARY_PREFIX ".summary-"
#define COMPRESSING_FILE ".compressing"

struct folder_file {
    /* These come from the name. They are NULL or NAN unless the recorder would have chosen it. */
    const struct table *table;
    double hour;
    size_t period;
    double steady_end; /* the steady time at which its hour ended */

    bool is_compressed;
    bool is_sparse; /* it is nearly all holes, so the recorder did not write it */
    uint64_t bytes; /* not counting those holes */
    char path[];
};

static inline bool folder_file_starts_by(const struct folder_file *file, struct moment moment) {
    return moment_compare((struct moment){file->period, file->hour}, moment) <= 0;
}

/* Adds a newly allocated folder_file for each CSV file: first the recorder's, in the order in which
 * they were written, and then the others. Returns false with errno set. */
bool folder_list(const char *folder, const struct clock_steps *steps, struct vector *files);
bool folder_is_csv_name(const char *name);
bool folder_is_summary_name(const char *name);

/* Returns a newly allocated folder_file that has only its path and size, for a file outside a
 * recording. */
struct folder_file *folder_describe_file(const char *path);

/* Returns false and leaves the steps empty if the folder has none that can be read. */
bool folder_load_steps(const char *folder, struct clock_steps *steps);

/* Files are private, unless the folder is set-group-ID and readable by its group only. */
mode_t folder_file_mode(const char *folder);

/* Opens a regular file without following a symbolic link or blocking on a FIFO. Returns NULL with
 * errno set, to EMEDIUMTYPE for any other type of file. A new file gets the folder's file mode. */
FILE *folder_open(const char *path, int flags, const char *mode);

/* The caller frees the result. */
char *folder_path(const char *folder, const struct table *table, double hour, int number);

/* Returns the path of the summary that has the stamp of a recorder's file. The caller frees it. */
char *folder_summary_path(const struct folder_file *file);

#endif
