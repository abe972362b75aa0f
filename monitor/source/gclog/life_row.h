/* Fills a logged VM's row, and samples it for the series as the log's time passes. */
#ifndef SOURCE_GCLOG_LIFE_ROW_H
#define SOURCE_GCLOG_LIFE_ROW_H

#include "source/gclog/life_scope.h"

/* Whether the log's tags give details of many GCs, but none of the GCs. */
bool life_lacks_cycles(const struct life *life);

/* Sets the row's totals, sizes and limits. */
void life_fill_totals(struct life *life);

/* Completes the row as of the last line, or of `until`. */
void life_fill_last_row(struct life *life);

/* Notes that the tally is complete up to that time. */
void life_settle(struct life *life, uint64_t time_ns);

void life_take_sample(struct life *life, uint64_t time_ns);

/* Call before adding what ran from `start_ns` to `end_ns`. After a quiet time one more sample marks
 * where the window begins, or the rules would spread a long pause over all of that time. */
void life_sample_before(struct life *life, uint64_t start_ns, uint64_t end_ns);

/* Takes the last sample of the VM's past. */
void life_stop_sampling(struct life *life);

#endif
