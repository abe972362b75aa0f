/* Declares the console's screens, other than the inspections. A function's prefix names its file.
 */
#ifndef CONSOLE_SCREENS_SCREENS_H
#define CONSOLE_SCREENS_SCREENS_H

#include "console/screen.h"

extern const struct screen vms_screen, cycles_screen, all_cycles_screen, summary_screen,
    alarms_screen, plan_screen, shared_screen, closures_screen, vm_closures_screen, columns_screen,
    sort_screen, findings_screen, explanation_screen, memory_screen, holds_screen;

bool vms_has_clean_exit(const struct console *console);
/* Whether the lists leave the VM out, because it exited cleanly and the user hides those. */
bool vms_is_hidden(const struct console *console, const struct vm *vm);

void vm_pane_draw(struct console *console, struct area area, const struct vm *vm);

/* Opens the details of the VM that was last set. */
void vm_details_open_screen(struct console *console);

/* Opens the findings, with those of the current screen's VM selected. */
void findings_open_screen(struct console *console);

/* A grid_spec.label that marks the type of a cycle that contributed to a shared GC. */
const char *cycles_label_cell(const void *row, const struct field *field,
                              struct cell_buffer *buffer);

/* These open the detail screen of the selected row. */
void details_open_cycle(struct console *console);
void details_open_shared_cycle(struct console *console);

/* Lists the pools, the fullest first. */
void pools_list_by_fill(const struct fleet *fleet, struct vector *pools);
enum style pools_style(const struct pool_row *pool);
/* Takes lines off the top of the area for each pool's fill, and for its account if that fits. */
void pools_draw(const struct fleet *fleet, struct area *area);
extern const char pools_none[];

/* Draws the account, which the pool must have, on two lines. */
void pool_sums_draw_parts(struct area area, const struct pool *pool);
/* Takes up to half of the area for the members that hold versions. */
void pool_sums_draw_members(const struct fleet *fleet, struct area *area);

/* Whether the current screen's VM is running without the agent. */
bool attach_is_offered(const struct console *console);
void attach_open_screen(struct console *console);
/* Call it often while console->attach.job is set. Returns true once, when the attach has ended. */
bool attach_poll(struct console *console);

/* Opens or closes the help, which lists `keys` and the fields. */
void help_toggle(struct console *console, const struct binding *keys);

#endif
