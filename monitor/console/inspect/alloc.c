/* The inspection of allocation sites. A class expands into stacks, and a stack into frames. */
#include "profile/alloc.h"
#include "console/inspect/inspections.h"
#include "util/java_names.h"

#include <stdio.h>
#include <string.h>

static const char *frame_text(const void *row) {
    const struct alloc_row *site = row;
    return isnan(site->samples) ? site->site : NULL;
}

/* Names a stack by its innermost frame outside the JDK, since many end in the same Arrays.copyOf.
 */
static const char *label(const void *row, const struct field *field, struct cell_buffer *buffer) {
    const char *stack = ((const struct alloc_row *)row)->stack, *frame = stack;
    if (field->offset != offsetof(struct alloc_row, class) || !stack)
        return NULL;
    while (java_names_is_jdk(frame) && strchr(frame, ';'))
        frame = strchr(frame, ';') + 1;
    frame = java_names_is_jdk(frame) ? stack : frame;
    snprintf(buffer->text, sizeof buffer->text, "%s%.*s", frame == stack ? "" : "via ",
             (int)strcspn(frame, ";"), frame);
    return buffer->text;
}

static const struct grid_spec grid = {.table = &alloc_table,
                                      .columns = "class self_pct cumulative_pct alloc_objects:2 "
                                                 "alloc_bytes live_objects:1 live_bytes samples",
                                      .identity = "class stack",
                                      .label = label,
                                      .children = profile_children,
                                      .row_text = frame_text,
                                      .has_java_names = true};

static const struct binding keys[] = {CHAINS_BINDING("Chains"), {.names = NULL}};

const struct inspection alloc_inspection = {
    .screen = STACKS_SCREEN(&grid, keys),
    .title = "Allocation sites",
    .cost = "no pause; samples for a minute",
    .description =
        "Shows which code allocates what, and how much of it is still live. A class expands into "
        "stack traces. Needs JDK 11 or later.",
    .profile = "alloc",
    .duration_s = 60};
