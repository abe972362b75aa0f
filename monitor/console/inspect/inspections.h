/* Declares the inspections and their menu. To add one, define it in a file of its own, declare it
 * here, and list it in menu.c. */
#ifndef CONSOLE_INSPECT_INSPECTIONS_H
#define CONSOLE_INSPECT_INSPECTIONS_H

#include "console/inspect/parts.h"

extern const struct inspection suspects_inspection, ages_inspection, alloc_inspection,
    classes_inspection, chains_inspection, cpu_inspection, locks_inspection, method_inspection,
    jit_inspection;

/* In the menu's order. It ends with NULL. */
extern const struct inspection *const menu_inspections[];
extern const struct screen menu_screen;

/* Returns NULL if the filter leaves no entry. */
const struct inspection *menu_selected(const struct console *console);

/* Sets the class that the chains select when they are next drawn, or none if it is NULL. A NULL
 * loader matches any. */
void chains_set_target(struct console *console, const char *class, const char *loader);
/* Opens the chains at the selected row's class. */
void chains_open_at_class(struct console *console);
/* Opens the referrers of a class, a shape or an instance. The current screen must show the dump. */
void chains_open_referrers(struct console *console, const struct heap_chain_row *row);

/* Whether the VM has a finding that the suspects may explain, and can be dumped. */
bool suspects_are_offered(const struct console *console, const struct vm *vm);

#define REFERRERS_BINDING(function)                                                                \
    { {'R'}, "R", "Referrers", "Show everything that refers to these objects", .run = (function) }

#define CHAINS_BINDING(label)                                                                      \
    {                                                                                              \
        {'w'}, "w", label, "Show the reference chains that hold this class's objects",             \
            .run = chains_open_at_class                                                            \
    }

#endif
