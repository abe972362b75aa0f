/* Adds a VM's hour from a summary to a rebuild, in place of that hour's rows. */
#ifndef SOURCE_HOURLY_APPEND_H
#define SOURCE_HOURLY_APPEND_H

#include "source/csv/duplicates.h"
#include "source/hourly/format.h"

/* `period` is the hour's. Returns false if the hour does not follow on what the rebuild has of the
 * VM, and then leaves the rebuild wrong. No cycle is announced, or kept in the VM's history. */
bool hourly_append(struct rebuild *rebuild, struct duplicates *duplicates,
                   const struct hour_head *head, size_t period, struct vm_hour *hour);

#endif
