/* Puts an alarm into words. */
#ifndef ALARM_SUMMARY_H
#define ALARM_SUMMARY_H

#include "alarm/measure.h"

/* Sets the alarm's finding and summary. `level` is the one that it is about to get. `vm` may be
 * NULL. */
void alarm_summarise(struct alarm *alarm, const struct vm *vm, struct measurement found,
                     enum level level, const struct fleet *fleet);

/* Writes a line such as "old-generation on shop: old_after_gc_pct is 96% (threshold 95%)". */
void alarm_describe(const struct alarm_row *row, char *text, size_t size);

#endif
