#include "cli/heap_text.h"

#include "heap/chain_label.h"
#include "output/paragraph.h"
#include "util/java_names.h"
#include "util/text.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    LINE_COLUMNS = 80,
    LABEL_COLUMNS = 16,
    GROWTH_ROWS = 10
};

/* If `row` is NULL, the numbers are left blank. */
static void print_line(const struct heap_chain_row *row, int indent, const char *text) {
    char line[4096];
    text_fit(line, sizeof line, text, INT_MAX);
    printf("%9s %7s  %*s%s\n", row ? unit_for_programs(UNIT_COUNT, row->instances).text : "",
           row ? unit_for_people(UNIT_BYTES, row->shallow_bytes).text : "", indent, "", line);
}

static void print_steps(const struct heap_chain_row *shape) {
    char *steps = xstrdup(shape->chain);
    for (char *rest = steps; rest;) {
        bool is_first = rest == steps;
        print_line(is_first ? shape : NULL, is_first ? 2 : 4, chain_take_step(&rest));
    }
    free(steps);
}

void heap_text_chains(const struct vector *rows, size_t max_shapes) {
    puts("INSTANCES SHALLOW  CLASS@LOADER, AND WHAT HOLDS THEM");
    for (size_t i = 0; i < rows->count; i++) {
        const struct heap_chain_row *class = rows->items[i];
        const struct vector *shapes = heap_chain_children(class);
        struct heap_chain_row rest = *class;
        print_line(class, 0, class->chain);
        for (size_t j = 0; j < shapes->count; j++) {
            const struct heap_chain_row *shape = shapes->items[j];
            if (class->level == HEAP_INSTANCE) {
                print_line(NULL, 2, shape->chain);
            } else if (j < max_shapes || shape->shallow_bytes > class->shallow_bytes / 4) {
                print_steps(shape);
                rest.instances -= shape->instances;
                rest.shallow_bytes -= shape->shallow_bytes;
            }
        }
        if (class->level == HEAP_CLASS && rest.instances > 0)
            print_line(&rest, 2, "held by other chains, which --class lists");
    }
}

void heap_text_referrers(const struct vector *rows) {
    puts("INSTANCES SHALLOW  CLASS@LOADER, AND ALL THAT REFERS TO THEM");
    for (size_t i = 0; i < rows->count; i++) {
        const struct heap_chain_row *row = rows->items[i];
        const struct vector *referrers = heap_chain_referrers(row);
        print_line(row, 0, row->chain);
        for (size_t j = 0; j < referrers->count; j++)
            print_steps(referrers->items[j]);
    }
}

/* `text` may be NULL. */
static void print_detail(const char *label, const char *text) {
    char line[4096];
    if (!text)
        return;
    text_fit(line, sizeof line, text, INT_MAX);
    printf("  %-*s%s\n", LABEL_COLUMNS - 2, label, line);
}

void heap_text_suspects(const struct vector *rows, const char *verdict) {
    paragraph_write(stdout, 0, verdict);
    for (size_t i = 0; i < rows->count; i++) {
        const struct heap_suspect_row *row = rows->items[i];
        char *label = chain_label(row->chain), shortened[4096];
        putchar('\n');
        paragraph_format(stdout, 0, "%.0f %s retain%s %s, %.0f%% of the heap", row->instances,
                         row->class, row->instances == 1 ? "s" : "",
                         unit_for_people(UNIT_BYTES, row->retained_bytes).text, row->retained_pct);
        print_detail("held by", row->holder);
        print_detail("also held by", row->also_held_by);
        print_detail("mostly in", row->mostly_in);
        print_detail("first thread", row->thread);
        print_detail("duplicates", row->duplicates);
        print_detail("chain", java_names_shorten(shortened, sizeof shortened, label,
                                                 2 * LINE_COLUMNS - LABEL_COLUMNS));
        free(label);
    }
    if (rows->count)
        putchar('\n');
    paragraph_write(stdout, 0,
                    rows->count ? SUSPECTS_CAVEAT " `vmctop heap diff` shows what still grows."
                                : "`vmctop heap diff` shows what grows, however small it is.");
}

static struct cell_text signed_bytes(double bytes) {
    struct cell_text text;
    snprintf(text.text, sizeof text.text, "%s%.20s", bytes > 0 ? "+" : "",
             unit_for_people(UNIT_BYTES, bytes).text);
    return text;
}

void heap_text_growth(const char *heading, const struct vector *rows, bool by_holder) {
    printf("\n%s\n", heading);
    size_t shown = 0, grown = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const struct heap_diff_row *row = rows->items[i];
        if (row->retained_bytes_change <= 0 && row->shallow_bytes_change <= 0)
            continue;
        if (!grown++)
            printf("%8s %8s %9s %9s  %s\n", by_holder ? "OWNED" : "RETAINED", "SHALLOW", "BEFORE",
                   "AFTER", by_holder ? "FIELD, AND THE CLASS THAT IS COUNTED" : "CLASS");
        if (shown == GROWTH_ROWS)
            continue;
        char *name = by_holder ? xasprintf("%s: %s", row->holder, row->class) : xstrdup(row->class);
        char line[4096];
        text_fit(line, sizeof line, name, INT_MAX);
        printf("%8s %8s %9.0f %9.0f  %s\n", signed_bytes(row->retained_bytes_change).text,
               signed_bytes(row->shallow_bytes_change).text, row->instances_before,
               row->instances_after, line);
        free(name);
        shown++;
    }
    if (!grown)
        puts("Nothing grew.");
    else if (grown > shown)
        printf("%zu more grew; `%s--fields all` lists every change.\n", grown - shown,
               by_holder ? "--by holder " : "");
}
