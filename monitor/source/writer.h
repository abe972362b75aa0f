/* Which process writes an object. Its header says so, but anyone can write a header. */
#ifndef SOURCE_WRITER_H
#define SOURCE_WRITER_H

#include "source/census.h"
#include "source/object.h"

/* Whether the header's pid counts in another PID namespace than ours. */
bool writer_is_foreign(const struct object *object);

/* False unless a process is proved to be it. For a foreign one, the census must be newer than the
 * object. */
bool writer_find(const struct object *object, const struct census *census, struct identity *writer);

/* For an object whose writer was not found: the header's pid if it can pass for that of a VM that
 * has ended, else NAN. Nothing may be read or done through it. */
double writer_last_pid(const struct object *object, bool is_dead);

#endif
