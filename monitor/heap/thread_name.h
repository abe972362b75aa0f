/* Reads the name of the thread that keeps an object alive. */
#ifndef HEAP_THREAD_NAME_H
#define HEAP_THREAD_NAME_H

#include "heap/gc_root_paths.h"

/* Returns the sanitised name, which the caller frees, or NULL if the object is no thread. */
char *thread_name_of(const struct hprof *dump, uint32_t object);
/* The same for the thread where the object's path starts, unless it leads through a static field.
 */
char *thread_name_of_path(const struct hprof *dump, const struct gc_root_paths *paths,
                          uint32_t object);

#endif
