/* Reads what the rules need beyond counts and sizes: events, and the VM's own series. An
 * object of format 1.0 or 1.1 has few of them. */
#ifndef SOURCE_SHM_SIGNALS_H
#define SOURCE_SHM_SIGNALS_H

#include "host/shm_object.h"
#include "model/fleet.h"

/* These two read the mapping, so call them inside object_read_protected. */
void signals_fill_events(const struct object *object, bool has_ended, struct vm *vm);
double signals_peak_rss_bytes(const struct object *object, const struct vm_row *row);

bool signals_has_series(const struct object *object);

/* Does what `fetch` in struct series_store says. */
size_t signals_fetch_series(const struct object *object, const struct vm_row *row,
                            struct vmc_series_sample *samples);

#endif
