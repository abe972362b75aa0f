#include "source/hourly/walk.h"

#include <stdlib.h>

void walk_start(struct walk *walk, const struct inventory *inventory) {
    hours_choose(inventory, walk->since, walk->until, &walk->hours);
    if (walk->hours.count)
        walk->feed = feed_start(&walk->hours);
}

/* Returns false if the hour's files must be read instead. */
static bool visit_summary(struct walk *walk, size_t period) {
    struct codec codec;
    while (!feed_next(walk->feed, &codec))
        if (!walk->goes_on(walk->context))
            return true;
    struct hour_head head = {0};
    hourly_code_head(&codec, &head);
    bool is_usable = head.is_regular && head.first_time >= walk->since &&
                     moment_compare((struct moment){period, head.last_time}, walk->until) <= 0;
    for (size_t i = 0;
         is_usable && i < head.vm_count && !codec.has_failed && walk->goes_on(walk->context); i++) {
        struct vm_hour vm = {0};
        hourly_code_vm(&codec, &vm, walk->detail);
        if (!codec.has_failed)
            walk->visit(walk->context, &head, period, &vm);
        vm_hour_free(&vm);
    }
    walk->has_failed |= codec.has_failed;
    free(codec.bytes);
    return is_usable;
}

bool walk_covers(struct walk *walk, const struct folder_file *file) {
    const struct hour *hour = walk->next < walk->hours.count ? walk->hours.items[walk->next] : NULL;
    if (hour && hour->files.items[0] == file) {
        walk->next++;
        walk->covers_latest = visit_summary(walk, hour->start.period);
    }
    hour = walk->covers_latest ? walk->hours.items[walk->next - 1] : NULL;
    for (size_t i = 0; hour && i < hour->files.count; i++)
        if (hour->files.items[i] == file)
            return true;
    return false;
}

void walk_stop(struct walk *walk) {
    if (walk->feed)
        feed_stop(walk->feed);
    hours_free(&walk->hours);
}
