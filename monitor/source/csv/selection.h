/* Finds which of a recording's rows --vm selects. */
#ifndef SOURCE_CSV_SELECTION_H
#define SOURCE_CSV_SELECTION_H

#include "source/csv/pass.h"

bool selection_has(const struct pass *pass, const struct table *table, const void *row);

/* Whether selection_find reads the file at `index`. */
bool selection_reads(const struct pass *pass, size_t index);

/* Collects the ids of the selected VMs. Call it before selection_has. */
void selection_find(struct pass *pass);

#endif
