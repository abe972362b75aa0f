/* Finds where a HotSpot JVM in another process keeps its heap, its metaspace and its collector's
 * tables. */
#ifndef SOURCE_MEMORY_HOTSPOT_PARTS_H
#define SOURCE_MEMORY_HOTSPOT_PARTS_H

#include "host/remote_vmstructs.h"
#include "source/memory/address_space.h"

/* Returns false if there is no readable HotSpot. Call remote_vmstructs_close in either case. */
bool hotspot_open(struct remote_vmstructs *jvm, struct address_space *space);

/* Gives the range that is reserved for the heap. Returns false if it is unknown. */
bool hotspot_find_heap(struct remote_vmstructs *jvm, uint64_t *start, uint64_t *end);

/* Marks the pages that hold classes and their constant pools. Returns false if they cannot be
 * listed. */
bool hotspot_mark_metaspace(struct remote_vmstructs *jvm, struct address_space *space,
                            struct map *marks);

/* Marks the start of each table that the collector has mapped. It follows pointers through malloc's
 * blocks, so the arenas must have been claimed. */
void hotspot_mark_gc_tables(struct remote_vmstructs *jvm, struct address_space *space,
                            struct map *marks);

/* Sets the limits of the parts that have a flag for one. */
void hotspot_read_limits(struct remote_vmstructs *jvm, double limit_bytes[MEMORY_PARTS]);

#endif
