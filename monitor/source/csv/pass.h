/* One pass over a recording's files: its state, its progress and the span that it reads. */
#ifndef SOURCE_CSV_PASS_H
#define SOURCE_CSV_PASS_H

#include "source/csv/duplicates.h"
#include "source/csv/inventory.h"
#include "source/csv/rebuild.h"
#include "source/hourly/walk.h"
#include "source/source.h"
#include "table/sorter.h"

enum {
    ROWS_PER_PROGRESS = 2048
};

/* The moment that is loaded, and its neighbours for stepping. A missing one has the time NAN. */
struct position {
    struct moment previous, current, next;
};

struct pass {
    struct source_context *context;
    const struct source_options *options;
    const struct inventory *inventory;
    struct moment until; /* rows up to here are loaded */
    struct moment end;   /* --until; rows up to here can be stepped to */
    bool recent_only, may_use_summaries;
    const struct folder_file *last_needed; /* the recorder's files of later hours are skipped */
    struct map selected_ids;
    struct duplicates duplicates;
    struct rebuild rebuild;
    struct sorter sorter;     /* takes the cycles if it has an order */
    struct vector unfinished; /* shared GCs that a later file may show as finished */
    struct position among_snapshots, among_events;
    bool has_opened_a_file, has_used_summaries;
    bool needs_all_rows; /* the summaries do not fit the other rows, so the result is wrong */
    double done_bytes, total_bytes;
    bool file_has_findings; /* for the provenance of the current file's rows */
};

static inline bool is_later(struct moment a, struct moment b) {
    return isnan(b.time) || moment_compare(a, b) > 0;
}

static inline bool has_vm_snapshots(const struct table *table) {
    return table == &vms_table;
}

static inline bool has_vm_cycles(const struct table *table) {
    return table->kind == TABLE_CYCLES && table->subject == SUBJECT_VM;
}

bool pass_is_over(const struct pass *pass);

bool pass_goes_on(const struct pass *pass, double bytes_into_file);

bool pass_goes_on_at(const struct pass *pass, const struct table_file *file, size_t row_number);

void pass_finish_file(struct pass *pass, const struct folder_file *entry);

/* Whether a file of the recorder's may have rows of the time span that is loaded. */
bool pass_is_in_span(const struct pass *pass, size_t index);

/* Whether the recorder had long finished with the span when it began a file. */
bool pass_is_long_after_span(const struct pass *pass, const struct folder_file *entry);

void pass_start_walk(struct pass *pass, struct walk *walk);

bool pass_is_summarised(struct pass *pass, struct walk *walk, const struct folder_file *entry);

#endif
