/* Finds the rows that a recording holds more than once: in a copied file, an export, or a snapshot
 * that the console saved. It remembers hashes of rows, not the rows themselves. */
#ifndef SOURCE_CSV_DUPLICATES_H
#define SOURCE_CSV_DUPLICATES_H

#include "table/table.h"
#include "util/map.h"

/* Set `has_several_files`, and zero the rest. */
struct duplicates {
    bool has_several_files;

    struct map bitmaps, time_numbers, counts;
    size_t part; /* counts files, and each of the files that were concatenated into one */
    long header_count;
    bool file_has_identities;
};

enum duplicate_check {
    ROW_NEW,
    ROW_DUPLICATE,
    /* The row has lost what would identify it, and an earlier file has its subject's rows for the
     * same minute, so it is probably a duplicate. */
    ROW_COVERED
};

/* Files with more complete rows should come first. */
void duplicates_start_file(struct duplicates *duplicates);

/* The file that a row has just been read from. See struct table_file. */
struct row_origin {
    const struct table *table;
    bool has_vm_shares, time_is_exact;
    long header_count;
};

enum duplicate_check duplicates_check(struct duplicates *duplicates, const struct row_origin *file,
                                      const void *row);

/* Notes a VM's cycles from seq `first` to `last` as read. */
void duplicates_add_cycles(struct duplicates *duplicates, const char *id, double first,
                           double last);
void duplicates_free(struct duplicates *duplicates);

#endif
