/* The unified log's lines of ZGC. With generations, most lines start with "y: " in a minor cycle,
 * and with "Y: " or "O: " in a major one. */
#include "gclog_collectors.h"

enum column {
    MARK_START,
    RELOCATE_END = 3
};

/* A cell is "2M (3%)" or "-". */
static bool take_cell(const char *at, enum column column, uint64_t *bytes) {
    for (int skipped = 0;; skipped++) {
        at += strspn(at, " ");
        bool filled = !take(&at, "-");
        if (filled && !(take_bytes(&at, bytes) && take_through(&at, ")")))
            return false;
        if (skipped == (int)column)
            return filled;
    }
}

static void set_from_cell(const char *at, enum column column, struct vmc_cycle *update,
                          int metric) {
    uint64_t bytes;
    if (take_cell(at, column, &bytes))
        VMC_SET(update, metric, bytes);
}

static void parse_table_row(struct log_parser *parser, const char *at, bool is_old,
                            struct log_progress *progress) {
    struct vmc_cycle *update = &progress->update;
    uint64_t bytes;
    if (take(&at, "Capacity: ")) {
        set_from_cell(at, RELOCATE_END, update, VMC_HEAP_COMMITTED_BYTES);
    } else if (take(&at, "Old Generation Statistics")) {
        parser->in_z_old_table = true;
    } else if (take(&at, "Promoted: ")) {
        set_from_cell(at, RELOCATE_END, update, VMC_PROMOTED_BYTES);
    } else if (take(&at, "Reclaimed: ") && take_cell(at, RELOCATE_END, &bytes)) {
        progress->reclaimed_bytes = bytes;
    } else if (is_old && parser->in_z_old_table && take(&at, "Used: ")) {
        parser->in_z_old_table = false;
        set_from_cell(at, MARK_START, update, VMC_OLD_BEFORE_BYTES);
        set_from_cell(at, RELOCATE_END, update, VMC_OLD_AFTER_BYTES);
    }
}

/* "Weak: 5 encountered, 3 discovered, 2 enqueued", or "Weak References: 5 3 2". */
static void parse_z_references(const char *at, int kind, struct vmc_cycle *update) {
    uint64_t encountered, discovered, enqueued;
    if ((take(&at, ":") || take(&at, " References:")) && take_next_number(&at, &encountered) &&
        take_next_number(&at, &discovered) && take_next_number(&at, &enqueued)) {
        VMC_SET(update, kind, discovered);
        VMC_SET(update, kind + 1, enqueued);
    }
}

/* A line with only the cause begins a cycle. One with sizes, or with "Aborted", ends it. */
static void parse_z_summary(const char *at, bool minor, struct log_progress *progress) {
    struct vmc_cycle *update = &progress->update;
    uint64_t before, after;
    update->type = minor ? VMC_TYPE_YOUNG : VMC_TYPE_CONCURRENT;
    take_cause(&at, update);
    progress->begins = !*at;
    progress->ends = progress->extends = *at;
    if (take_bytes(&at, &before) && take_through(&at, "->") && take_bytes(&at, &after)) {
        VMC_SET(update, VMC_HEAP_BEFORE_BYTES, before);
        VMC_SET(update, VMC_HEAP_AFTER_BYTES, after);
        update->flags = VMC_CYCLE_WHOLE_HEAP;
    }
}

enum log_event_kind gclog_parse_zgc(struct log_parser *parser, const char *at,
                                    struct log_event *event) {
    bool minor = take(&at, "Minor Collection ");
    if (minor || take(&at, "Major Collection ") || take(&at, "Garbage Collection ")) {
        parse_z_summary(at, minor, &event->progress);
        return LOG_PROGRESS;
    }
    bool is_old = take(&at, "O: ");
    if (!is_old && !take(&at, "Y: "))
        take(&at, "y: ");
    if (take(&at, "Pause ")) {
        /* At the level `debug`, the parts of a pause have such lines too. */
        bool is_whole =
            take(&at, "Mark Start ") || take(&at, "Mark End ") || take(&at, "Relocate Start ");
        event->cycle.type = VMC_TYPE_CONCURRENT;
        return is_whole && parse_timing(at - 1, event) ? LOG_PAUSE : LOG_NOTHING;
    }
    at += strspn(at, " ");
    int kind = take_reference_kind(&at);
    if (kind)
        parse_z_references(at, kind, &event->progress.update);
    else
        parse_table_row(parser, at, is_old, &event->progress);
    return LOG_PROGRESS;
}
