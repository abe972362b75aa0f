#ifndef CONSOLE_CHARTS_H
#define CONSOLE_CHARTS_H

#include "console/paint.h"
#include "model/fleet.h"

/* The heap after each of the VM's held cycles, over time, from 0 to its limit. */
void chart_heap(struct area area, const struct vm *vm);

/* All the pauses of the VM's life, by length. */
void chart_pauses(struct area area, const struct vm *vm);

#endif
