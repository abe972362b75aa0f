/* The table holds: who keeps which version in a pool, and the pool's other bytes. */
#ifndef MODEL_HOLD_TABLE_H
#define MODEL_HOLD_TABLE_H

#include "table/table.h"

/* In the order in which they are listed. */
enum pool_part {
    POOL_PART_NONE = -1,
    POOL_PART_OLD,
    POOL_PART_CURRENT,
    POOL_PART_BUILDING,
    POOL_PART_JAR,
    POOL_PART_LOCK,
    POOL_PART_GARBAGE,
    POOL_PART_UNKNOWN,
    POOL_PART_FREE,
    POOL_PARTS
};

extern const struct vocabulary pool_part_words;

#define FIELD FIELD_MEMBER
struct hold_row {
#include "model/hold_fields.def"
};
#undef FIELD

extern const struct table holds_table;

#endif
