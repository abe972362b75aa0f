/* Class statistics by age: the rows of the profile "ages", and what else it can tell. */
#ifndef PROFILE_AGES_H
#define PROFILE_AGES_H

#include "profile/profile.h"

#define FIELD FIELD_MEMBER
struct ages_row {
#include "profile/ages_fields.def"
};
#undef FIELD

extern const struct table ages_table;

/* The `trend` of a class that is flagged. */
#define AGES_RISING "rising"

/* The table's young objects are the first two: the middle-aged have survived half the limit. */
enum age_band {
    AGE_YOUNG,
    AGE_MIDDLE,
    AGE_OLD,
    AGE_BANDS
};

struct ages_point {
    double gc_id;     /* NAN if unknown */
    double elapsed_s; /* into the profile */
    double objects[AGE_BANDS], bytes[AGE_BANDS];
};

/* A point for each GC so far, oldest first, of one class or with NULL of all. Point i is the GC
 * that profile_view.gc calls i + 1, for as long as the profile lasts. The caller frees them. */
struct ages_point *ages_series(struct profile *profile, const char *class, int age_limit,
                               size_t *count);

#endif
