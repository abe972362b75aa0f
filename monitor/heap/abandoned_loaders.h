/* Finds the class loaders that the program has let go of, and that only threads still keep. They
 * need have no duplicate. */
#ifndef HEAP_ABANDONED_LOADERS_H
#define HEAP_ABANDONED_LOADERS_H

#include "heap/gc_root_paths.h"

/* Adds them to dump->duplicate_loaders. */
bool abandoned_loaders_find(struct hprof *dump, const struct gc_root_paths *paths,
                            struct heap_job *job);

#endif
