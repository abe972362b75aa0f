/* Monitor contention: the rows of the profile "locks". */
#ifndef PROFILE_LOCKS_H
#define PROFILE_LOCKS_H

#include "profile/profile.h"

#define FIELD FIELD_MEMBER
struct locks_row {
#include "profile/locks_fields.def"
};
#undef FIELD

extern const struct table locks_table;

#endif
