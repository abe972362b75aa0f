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

/* Its brief keys in a view by thread. */
#define CPU_BY_THREAD_KEYS "self_pct,total_pct,samples,thread,method"

#endif
