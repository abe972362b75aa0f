/* The rows of the list of VMs, in which the VMs of one service are folded into a row that opens. */
#ifndef CONSOLE_SCREENS_VM_ROWS_H
#define CONSOLE_SCREENS_VM_ROWS_H

#include "console/grid.h"
#include "model/fleet.h"

/* Adds a vm_row for each service to `rows`. Those that it allocates, it also adds to `owned`. Rows
 * of an earlier call are no longer valid. */
void vm_rows_fold(const struct vector *vms, struct vector *rows, struct vector *owned);

/* Returns the row's VM, or the worst VM of a folded row. */
const struct vm *vm_rows_vm(const void *row);

/* These are for a grid_spec. */
const struct vector *vm_rows_children(const void *row);
const char *vm_rows_label(const void *row, const struct field *field, struct cell_buffer *buffer);

#endif
