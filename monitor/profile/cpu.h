/* CPU samples: the rows of the profile "cpu". */
#ifndef PROFILE_CPU_H
#define PROFILE_CPU_H

#include "profile/profile.h"

#define FIELD FIELD_MEMBER
struct cpu_row {
#include "profile/cpu_fields.def"
};
#undef FIELD

extern const struct table cpu_table;

/* The same samples, with a row for each thread and method. A report's roots are the threads. */
extern const struct profile_kind cpu_by_thread_kind;
 
#endif
