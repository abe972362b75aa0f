/* Finds out whose an agent's VM is, from its object and, while it runs, from its process. */
#ifndef SOURCE_SHM_VM_OWNERSHIP_H
#define SOURCE_SHM_VM_OWNERSHIP_H

#include "host/process_table.h"
#include "host/shm_object.h"
#include "model/fleet.h"

/* `writer` is NULL if no process is known to run the VM, and `processes` may be NULL otherwise.
 * Returns as ownership_fill_row does. */
bool vm_ownership_read(const struct object *object, const struct identity *writer,
                       const struct process_table *processes, struct vm *vm);

#endif
