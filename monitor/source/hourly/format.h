/* What the summary of an hour holds: a head, and then a vm_hour for each VM.
 *
 * A VM's first rows are kept whole, because what they add to a rebuild depends on the hour before.
 * They also prime a partial rebuild, which takes the rest of the rows and is stored. */
#ifndef SOURCE_HOURLY_FORMAT_H
#define SOURCE_HOURLY_FORMAT_H

#include "source/csv/rebuild.h"
#include "source/hourly/codec.h"

enum {
    /* After this many, no series of mixed GCs and no marking from the hour before is open. */
    FIRST_CYCLES = 3
};

struct hour_head {
    /* If not, the hour has no summary: its rows are damaged, out of order or without ids. */
    bool is_regular;
    double first_time, last_time; /* of all rows */
    struct file_traits {
        bool has_findings, has_exact_times; /* see struct provenance and struct table_file */
    } cycles, findings, snapshots;
    size_t vm_count;
};

/* Consecutive seqs. */
struct seq_run {
    double first, last;
};

/* It owns all that it points to. */
struct vm_hour {
    const char *id;
    struct vector cycles;   /* the first ones */
    struct vector findings; /* the worst row of each, and the last ones; in the order of time */
    /* The first and the last, the last with an RSS, and each with a new name, pid or service. */
    struct vector snapshots;
    struct seq_run *runs;
    size_t run_count;
    struct rebuilt_vm *rest;
};

/* Changes with the version of the format, and with every list of fields that it follows. */
uint64_t hourly_format_id(void);

void hourly_code_head(struct codec *codec, struct hour_head *head);

/* What a reader wants of a VM. Each includes those before it. */
enum vm_hour_detail {
    DETAIL_ROWS,
    DETAIL_TOTALS,
    DETAIL_TIMELINE
};

/* To read, start with zeros. Texts then point into the codec's bytes. Free it even on failure. */
void hourly_code_vm(struct codec *codec, struct vm_hour *vm, enum vm_hour_detail detail);
void vm_hour_free(struct vm_hour *vm);

#endif
