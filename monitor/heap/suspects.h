/* The table of `vmctop heap suspects`: the piles that are large enough to be a leak, and that
 * nothing bounds. */
#ifndef HEAP_SUSPECTS_H
#define HEAP_SUSPECTS_H

#include "heap/job.h"

#define SUSPECTS_CAVEAT "One dump cannot show growth: data that is meant to be kept looks the same."

#define FIELD FIELD_MEMBER
struct heap_suspect_row {
#include "heap/suspect_fields.def"
    const char *loader; /* of the class */
    size_t position;    /* this is the table's default order */
};
#undef FIELD

extern const struct table heap_suspects_table;

struct suspects {
    struct vector rows; /* the likeliest first */
    char *verdict;      /* a few sentences, above all on why there is no row */
};

struct sites;

/* Zero `suspects` first, and free it even after a failure. */
bool suspects_find(struct suspects *suspects, const struct sites *sites, struct heap_job *job);
void suspects_free(struct suspects *suspects);

#endif
