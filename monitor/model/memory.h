/* The account of a process's resident memory: its parts, now and over time. */
#ifndef MODEL_MEMORY_H
#define MODEL_MEMORY_H

#include "table/table.h"

#include <stdint.h>

enum memory_part {
    PART_HEAP,
    PART_METASPACE,
    PART_CODE,
    PART_GC,
    PART_STACKS,
    PART_DIRECT,
    PART_MALLOC,
    PART_MALLOC_FREE,
    PART_FILES,
    PART_SHARED,
    PART_OTHER,
    MEMORY_PARTS
};

/* A value of the fleet's `memory_wanted`. */
#define MEMORY_OF_ALL_VMS "*"

enum {
    MEMORY_MAX_SAMPLES = 128
};

/* A part is NAN if it is unknown, and PART_OTHER then includes it. The rest add up to rss_bytes. */
struct memory_account {
    double time, rss_bytes;
    double bytes[MEMORY_PARTS];
};

/* A zeroed struct has no account. */
struct vm_memory {
    /* Oldest first. They thin out with age, and the last one is the latest account. */
    struct memory_account *samples;
    size_t count;
    double limit_bytes[MEMORY_PARTS]; /* as read with the latest account; NAN if unknown */
    /* Why the latest attempt left malloc's parts or more unknown, and what would help; or NULL. */
    const char *unknown_why;

    /* At least this much of the anonymous RSS is heap. Only a source that knows sets it. */
    double heap_anon_bytes;
    uint64_t tried_ns, cost_ns; /* of the latest attempt, for the source's rate limit */
};

#define FIELD FIELD_MEMBER
struct memory_row {
#include "model/memory_fields.def"
};
#undef FIELD

extern const struct vocabulary memory_part_words;
extern const struct table memory_table;

/* Returns an account in which everything is unknown. */
struct memory_account memory_account_unknown(void);

/* Returns the latest account, in which everything is unknown if none was taken. */
struct memory_account vm_memory_latest(const struct vm_memory *memory);

void vm_memory_add(struct vm_memory *memory, const struct memory_account *account);
void vm_memory_free(struct vm_memory *memory);

#endif
