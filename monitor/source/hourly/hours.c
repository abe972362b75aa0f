#include "source/hourly/hours.h"

#include "model/tables.h"

#include <stdlib.h>

enum {
    RECENT_HOURS = 2,
    MIN_SUMMARIES = 5
};

static bool is_in_period(const struct vector *hours, size_t index, size_t period) {
    return index < hours->count &&
           ((const struct hour *)hours->items[index])->start.period == period;
}

static void mark_steps(const struct clock_steps *steps, const struct vector *hours) {
    for (size_t i = 0; i < hours->count; i++) {
        struct hour *hour = hours->items[i];
        size_t period = hour->start.period;
        hour->is_beside_step = (period > 0 && !is_in_period(hours, i - 1, period)) ||
                               (period + 1 < steps->count && !is_in_period(hours, i + 1, period));
    }
}

void hours_list(const struct inventory *inventory, struct vector *hours) {
    struct hour *hour = NULL;
    for (size_t i = 0; i < inventory->files.count; i++) {
        const struct folder_file *file = inventory->files.items[i];
        struct moment start = {file->period, file->hour};
        if (!file->bytes || (file->table != &vms_table && file->table != &cycles_table &&
                             file->table != &findings_table))
            continue;
        if (!hour || moment_compare(hour->start, start) != 0) {
            vector_add(hours, hour = xcalloc(1, sizeof *hour));
            hour->start = start;
            hour->may_have_findings = inventory->may_have_findings;
            hour->summary_path = folder_summary_path(file);
        }
        vector_add(&hour->files, file);
        hour->bytes += file->bytes;
    }
    mark_steps(&inventory->steps, hours);
}

void hours_choose(const struct inventory *inventory, double since, struct moment until,
                  struct vector *hours) {
    struct vector all = {0};
    hours_list(inventory, &all);
    size_t end = 0, kept = 0;
    while (end < all.count && moment_compare(((struct hour *)all.items[end])->start, until) <= 0)
        end++;
    for (size_t i = 0; i < all.count; i++) {
        struct hour *hour = all.items[i];
        if (i + RECENT_HOURS < end && hour->start.time >= since && !hour->is_beside_step)
            vector_add(hours, hour);
        else
            all.items[kept++] = hour;
    }
    all.count = kept;
    hours_free(&all);
    if (hours->count < MIN_SUMMARIES)
        hours_free(hours);
}

void hours_free(struct vector *hours) {
    for (size_t i = 0; i < hours->count; i++) {
        struct hour *hour = hours->items[i];
        vector_free(&hour->files);
        free(hour->summary_path);
    }
    vector_free_items(hours);
}
