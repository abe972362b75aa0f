/* What the rules on growth share: how they test a quantity, how urgent growth is, and its words. */
#ifndef ANALYSIS_RULES_GROWTH_H
#define ANALYSIS_RULES_GROWTH_H

#include "analysis/rule.h"
#include "analysis/trend.h"

/* Something outside the heap that the series holds. */
struct quantity {
    trend_reader *read;
    /* The least rise that counts, in a VM that has warmed up and in one that has not. */
    double min_rise, min_rise_when_young;
};

/* Anonymous memory outside the heap, as a JVM's agent counts it. */
extern const struct quantity growth_offheap;

/* Returns that, or else the best estimate of it for this VM. */
const struct quantity *growth_outside_heap(const struct vm *vm);

/* Whether the VM may still be warming up. */
bool growth_is_young(const struct vm_row *row);

/* Whether growth outside the heap can matter. After an exit in good order it no longer does. */
bool growth_applies(const struct vm_row *row);

/* Whether a forecast is moot. A log file is judged as of its last line even if its JVM then shut
 * down, since that is often the restart that forestalled the trouble. */
bool growth_has_ended(const struct vm_row *row);

/* Returns OUTCOME_FOUND and sets `growth`, or OUTCOME_PASSED, or OUTCOME_UNCHECKED and sets the
 * answer's gap. `limit` may be NAN. */
enum outcome growth_test(const struct vm *vm, const struct quantity *quantity, double limit,
                         struct answer *answer, struct growth *growth);

/* The nearest limit to some growth. */
struct room {
    double bytes;     /* still free; NAN if no limit is known */
    double limit;     /* its size */
    const char *name; /* as the object of a sentence */
};

/* Returns the room under the cgroup's limit, or under its memory.high if that is lower. */
struct room growth_room_in_cgroup(const struct vm_row *row);

/* Returns the lesser of that and the host's available memory. */
struct room growth_room_in_memory(const struct vm_row *row);

struct room growth_nearer(struct room a, struct room b);

enum growth_place {
    GROWTH_IN_HEAP,
    GROWTH_OUTSIDE_HEAP
};

/* `seconds_left` is NAN if there is no limit. */
enum severity growth_severity(const struct vm_row *row, struct growth growth, double seconds_left,
                              enum growth_place place);

/* Formats a rate as in +6.0M/min, for the shortest of a minute, an hour and a day that shows it. */
struct cell_text growth_rate_text(enum unit unit, double per_s);

/* Adds "SUBJECT grew from A to B in T." to the evidence. */
void growth_describe(struct answer *answer, const char *subject, enum unit unit,
                     struct growth growth);

/* Adds the forecast to the evidence, and answers with the summary "LABEL +RATE; full in T". */
enum outcome growth_found(const struct vm_row *row, struct answer *answer, const char *label,
                          struct growth growth, struct room room);

static inline double growth_since(struct growth growth) {
    return growth.time - growth.span_ms;
}

#endif
