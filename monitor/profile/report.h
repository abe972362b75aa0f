/* For the kinds: filling a report. */
#ifndef PROFILE_REPORT_H
#define PROFILE_REPORT_H

#include "profile/profile.h"

/* Gives a copy that belongs to the report, with whole counts and bytes. It is in no list yet. */
void *report_copy_row(struct profile_report *report, const void *row);

/* Both must be such copies. */
void report_add_child(void *parent, const void *child);

/* Adds a sentence to its note. */
__attribute__((format(printf, 2, 3))) void report_note(struct profile_report *report,
                                                       const char *format, ...);

#endif
