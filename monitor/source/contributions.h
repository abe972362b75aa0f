/* Reads a VM's contributions to shared GCs, and joins them to its cycles. */
#ifndef SOURCE_CONTRIBUTIONS_H
#define SOURCE_CONTRIBUTIONS_H

#include "model/fleet.h"
#include "source/object.h"

/* Call inside object_guard. */
void contributions_read(const struct object *object, struct vm *vm);

/* Takes the GCs that a shared GC forced out of the VM's activity since then. */
void contributions_excuse_forced(struct vm *vm, uint64_t since_ns);

#endif
