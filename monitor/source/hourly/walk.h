/* Accompanies a walk through a recording's files, and gives it summaries in place of older hours.
 */
#ifndef SOURCE_HOURLY_WALK_H
#define SOURCE_HOURLY_WALK_H

#include "source/hourly/feed.h"
#include "source/hourly/format.h"

/* Set the first group of members, and zero the rest. Unless it is started, it covers no file. */
struct walk {
    double since;
    struct moment until;
    enum vm_hour_detail detail;
    void (*visit)(void *context, const struct hour_head *head, size_t period, struct vm_hour *vm);
    bool (*goes_on)(void *context); /* called many times a second */
    void *context;

    bool has_failed; /* a summary broke off after some of its VMs had been visited */
    struct vector hours;
    struct feed *feed;
    size_t next;
    bool covers_latest; /* the hour before `next` */
};

void walk_start(struct walk *walk, const struct inventory *inventory);

/* Call it for each of the inventory's files in turn. Returns whether a summary stands for the file.
 * At an hour's first file it visits the VMs of that summary. */
bool walk_covers(struct walk *walk, const struct folder_file *file);

void walk_stop(struct walk *walk);

#endif
