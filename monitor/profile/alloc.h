/* Allocation sites: the rows of the profile "alloc". */
#ifndef PROFILE_ALLOC_H
#define PROFILE_ALLOC_H

#include "profile/profile.h"

#define FIELD FIELD_MEMBER
struct alloc_row {
#include "profile/alloc_fields.def"
};
#undef FIELD

extern const struct table alloc_table;

#endif
