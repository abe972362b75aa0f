/* Finding, checking and deleting closures and jars, for the C API and for Java. */
#ifndef POOL_CLOSURES_H
#define POOL_CLOSURES_H

#include "holds.h"

/* Holds the newest version. `shapes` has a bit for each that will do. */
int closure_hold(vmc_pool *pool, const char *name, unsigned shapes, vmc_view **view);

/* The same for a copy, whose end a creator that needs the room waits for. */
int closure_begin_copy(vmc_pool *pool, const char *name, unsigned shapes, vmc_view **view);
void closure_end_copy(vmc_view *view, bool succeeded);

/* Holds the loader of a held graph; NULL if it has none. */
int closure_hold_loader(const vmc_view *graph, vmc_view **loader);

/* Compares it and its strings with their checksums, in time that grows with its size. */
int closure_verify(const vmc_view *view);

int64_t closure_delete(vmc_pool *pool, enum block_kind kind, const char *name);

#endif
