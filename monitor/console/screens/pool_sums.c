/* Draws the sums of the pools' accounts: by part, and by member. */
#include "console/screens/screens.h"
#include "model/holds.h"
#include "util/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum {
    MAX_NAME_WIDTH = 24
};

struct member_line {
    const struct holder *holder;
    const struct pool *pool;
};

static int draw_amount(struct area line, int x, const char *label, double bytes) {
    x = paint_format(line, 0, x, STYLE_LABEL, "%s ", label);
    return paint_format(line, 0, x, STYLE_PLAIN, "%s  ", unit_for_people(UNIT_BYTES, bytes).text);
}

void pool_sums_draw_parts(struct area area, const struct pool *pool) {
    if (pool->account->unknown_why) {
        paint_format(area, 0, 2, STYLE_LABEL, "holds unknown: %s", pool->account->unknown_why);
        return;
    }
    double parts[POOL_PARTS];
    struct pool_bytes used = holds_sum(pool, parts);
    struct area line = area_take_top(&area, 1);
    for (int part = 0, x = 2; part < POOL_PARTS; part++)
        if (parts[part] > 0 || part == POOL_PART_FREE)
            x = draw_amount(line, x, vocabulary_name(&pool_part_words, part), parts[part]);
    int x = paint_text(area, 0, 2, STYLE_LABEL, "used for: ");
    x = draw_amount(area, x, "data", used.data);
    x = draw_amount(area, x, "strings", used.strings);
    x = draw_amount(area, x, "metadata", used.metadata);
    draw_amount(area, x, "overhead", used.overhead);
}

static bool continues_run(const struct hold *earlier, const struct hold *hold) {
    return earlier->entry->closure_id == hold->entry->closure_id &&
           earlier->entry->part == hold->entry->part &&
           earlier->entry->version + 1 == hold->entry->version;
}

/* Appends the held versions of one part, as in "prices#3-7 prices#9 routes#1". */
static void list_versions(const struct holder *holder, enum pool_part part, char *text,
                          size_t size) {
    void *const *holds = holder->holds.items;
    for (size_t i = 0, last; i < holder->holds.count && strlen(text) + 1 < size; i = last + 1) {
        for (last = i;
             last + 1 < holder->holds.count && continues_run(holds[last], holds[last + 1]);)
            last++;
        const struct pool_entry *first = ((const struct hold *)holds[i])->entry;
        if (first->part != part)
            continue;
        size_t used = strlen(text);
        snprintf(text + used, size - used, "%s%s#%s%s%s", used ? " " : "", or_dash(first->name),
                 unit_for_programs(UNIT_ID, first->version).text, last > i ? "-" : "",
                 last > i ? unit_for_programs(UNIT_ID, first->version + (double)(last - i)).text
                          : "");
    }
}

/* The name, four numbers and the versions. */
static void draw_cells(struct area line, int name_width, enum style style,
                       const char *const cells[6]) {
    paint_cell(line, 0, 0, name_width, false, style, cells[0]);
    static const int widths[] = {8, 8, 6, 10};
    int x = name_width;
    for (size_t i = 0; i < COUNT_OF(widths); x += widths[i++])
        paint_cell(line, 0, x, widths[i], true, style, cells[i + 1]);
    paint_cell(line, 0, x + 1, MAX(line.width - x - 1, 0), false, style, cells[5]);
}

static void draw_member(struct area line, int name_width, const struct member_line *member,
                        bool names_pool) {
    const struct holder *holder = member->holder;
    char versions[512] = "";
    if (names_pool)
        snprintf(versions, sizeof versions, "%s:", or_dash(member->pool->row.pool));
    list_versions(holder, POOL_PART_OLD, versions, sizeof versions);
    list_versions(holder, POOL_PART_CURRENT, versions, sizeof versions);
    draw_cells(line, name_width, holder->only_lags ? STYLE_PLAIN : STYLE_WARNING,
               (const char *[]){or_dash(holder->name), unit_for_people(UNIT_ID, holder->pid).text,
                                unit_for_people(UNIT_BYTES, holder->current_bytes).text,
                                unit_for_people(UNIT_BYTES, holder->old_bytes).text,
                                unit_for_people(UNIT_BYTES, holder->confirmed_bytes).text,
                                versions});
}

static int most_kept_first(const void *left, const void *right) {
    const struct holder *a = (*(struct member_line *const *)left)->holder,
                        *b = (*(struct member_line *const *)right)->holder;
    int order = compare_numbers(b->confirmed_bytes, a->confirmed_bytes);
    order = order ? order : compare_numbers(b->old_bytes, a->old_bytes);
    order = order ? order : compare_numbers(b->current_bytes, a->current_bytes);
    order = order ? order : compare_texts(a->name, b->name);
    return order ? order : compare_numbers(a->pid, b->pid);
}

static void list_members(const struct fleet *fleet, struct vector *members) {
    for (size_t i = 0; i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        for (size_t j = 0; pool->account && j < pool->account->holders.count; j++) {
            const struct holder *holder = pool->account->holders.items[j];
            if (!holder->is_selected || holder->current_bytes + holder->old_bytes == 0)
                continue;
            struct member_line *member = xcalloc(1, sizeof *member);
            *member = (struct member_line){holder, pool};
            vector_add(members, member);
        }
    }
    if (members->count)
        qsort(members->items, members->count, sizeof *members->items, most_kept_first);
}

void pool_sums_draw_members(const struct fleet *fleet, struct area *area) {
    struct vector members = {0};
    list_members(fleet, &members);
    size_t limit = (size_t)MAX(area->height / 2 - 3, 0);
    size_t shown = members.count > limit + 1 ? limit : members.count;
    int name_width = text_width("HOLDER");
    for (size_t i = 0; i < shown; i++) {
        int width = text_width(or_dash(((struct member_line *)members.items[i])->holder->name));
        name_width = MAX(name_width, MIN(width, MAX_NAME_WIDTH));
    }
    if (shown && limit) {
        struct area heading = area_take_top(area, 1);
        paint_fill(heading, 0, STYLE_HEADING);
        draw_cells(heading, name_width, STYLE_HEADING,
                   (const char *[]){"HOLDER", "PID", "CURRENT", "OLD", "CONFIRMED", "VERSIONS"});
        for (size_t i = 0; i < shown; i++)
            draw_member(area_take_top(area, 1), name_width, members.items[i],
                        fleet->pools.count > 1);
        if (shown < members.count)
            paint_format(area_take_top(area, 1), 0, 0, STYLE_LABEL,
                         "and %zu that keep less: press H", members.count - shown);
    }
    vector_free_items(&members);
    for (size_t i = 0; shown && limit && i < fleet->pools.count; i++) {
        const struct pool *pool = fleet->pools.items[i];
        if (holds_need_shared_gc(pool)) {
            paint_format(area_take_top(area, 1), 0, 0, STYLE_LABEL, HOLDS_SHARED_GC_HINT,
                         or_dash(pool->row.pool));
            break;
        }
    }
}
