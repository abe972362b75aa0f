/* Keeps the hourly summaries in step with the CSV files, so that no reader has to make them. */
#ifndef RECORD_SUMMARIES_H
#define RECORD_SUMMARIES_H

#include "source/csv/clock_steps.h"

/* Deletes the summaries that belong to no hour. Then summarises each hour before `open_hour` whose
 * summary is missing or stale, the newest first. */
void summaries_update(const char *folder, struct moment open_hour);

#endif
