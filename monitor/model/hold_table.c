#include "model/hold_table.h"

static const char *const part_names[POOL_PARTS] = {"old",  "current", "building", "jar",
                                                   "lock", "garbage", "unknown",  "free"};
const struct vocabulary pool_part_words = {part_names, POOL_PARTS, POOL_PART_NONE};

#define FIELD FIELD_ENTRY
#define ROW struct hold_row
static const struct field fields[] = {
#include "model/hold_fields.def"
};

static struct row_key identify(const void *row) {
    const struct hold_row *hold = row;
    return (struct row_key){hold->vm, hold->name, hold->pid, NAN};
}

static int by_pool_then_part(const void *left, const void *right) {
    const struct hold_row *a = left, *b = right;
    int order = compare_texts(a->pool, b->pool);
    order = order ? order : compare_texts(a->pool_id, b->pool_id);
    order = order ? order : (int)a->part - (int)b->part;
    order = order ? order : compare_texts(a->closure, b->closure);
    order = order ? order : compare_numbers(a->version, b->version);
    order = order ? order : compare_texts(a->name, b->name);
    return order ? order : compare_texts(a->vm, b->vm);
}

const struct table holds_table = {
    "holds",
    TABLE_COMPUTED,
    SUBJECT_VM,
    TABLE_FIELDS(fields, struct hold_row),
    .brief_keys = "pool,closure,version,part,bytes,share_bytes,name,pid,confirmed",
    .identify = identify,
    .compare = by_pool_then_part};
