/* The tables of what VMs share. */
#include "model/tables.h"

#define FIELD FIELD_ENTRY
#define ROW struct pool_row
static const struct field pool_fields[] = {
#include "model/pool_fields.def"
};
#undef ROW
#define ROW struct shared_row
static const struct field shared_fields[] = {
#include "model/shared_fields.def"
};
#undef ROW
#define ROW struct closure_row
static const struct field closure_fields[] = {
#include "model/closure_fields.def"
};
static const struct field vm_closure_fields[] = {
#include "model/closure_fields.def"
#include "model/member_fields.def"
};
#undef ROW
#define ROW struct contribution_row
static const struct field contribution_fields[] = {
#include "model/member_fields.def"
/* After those. */
#include "model/contribution_fields.def"
};

static int by_pool(const void *left, const void *right) {
    const struct pool_row *a = left, *b = right;
    int order = compare_texts(a->pool, b->pool);
    return order ? order : compare_texts(a->pool_id, b->pool_id);
}

static int by_start(const void *left, const void *right) {
    const struct shared_row *a = left, *b = right;
    int order = compare_times(a, b);
    return order ? order : compare_numbers(a->shared_id, b->shared_id);
}

/* The rest, which is in no pool, comes last. */
static int by_closure(const void *left, const void *right) {
    const struct closure_row *a = left, *b = right;
    int order = !a->pool_id - !b->pool_id;
    if (!order)
        order = compare_texts(a->closure, b->closure);
    if (!order)
        order = compare_texts(a->pool, b->pool);
    if (!order)
        order = compare_texts(a->pool_id, b->pool_id);
    if (!order)
        order = compare_numbers(a->version, b->version);
    return order ? order : compare_numbers(a->closure_id, b->closure_id);
}

static int by_vm_then_closure(const void *left, const void *right) {
    const struct closure_row *a = left, *b = right;
    int order = compare_texts(a->name, b->name);
    if (!order)
        order = compare_texts(a->vm, b->vm);
    return order ? order : by_closure(a, b);
}

static int by_contributor(const void *left, const void *right) {
    const struct contribution_row *a = left, *b = right;
    int order = compare_texts(a->name, b->name);
    return order ? order : compare_texts(a->vm, b->vm);
}

const struct table pools_table = {
    .name = "pools",
    .fields = pool_fields,
    .field_count = COUNT_OF(pool_fields),
    .row_size = sizeof(struct pool_row),
    .brief_keys = "pool,user,size_bytes,used_bytes,used_pct,watermark_pct,vms,phase",
    .compare = by_pool};

const struct table shared_table = {
    .name = "shared",
    .fields = shared_fields,
    .field_count = COUNT_OF(shared_fields),
    .row_size = sizeof(struct shared_row),
    .brief_keys = "time,pool,shared_id,reason,phase,wall_us,freed_bytes,waiting_for",
    .compare = by_start};

const struct table closures_table = {
    .name = "closures",
    .fields = closure_fields,
    .field_count = COUNT_OF(closure_fields),
    .row_size = sizeof(struct closure_row),
    .brief_keys = "closure,version,pool,closure_id,created_count,created_bytes,copied_count,"
                  "copied_bytes,mapped_count,mapped_bytes,deleted_count,deleted_bytes",
    .compare = by_closure};

const struct table vm_closures_table = {.name = "closures",
                                        .fields = vm_closure_fields,
                                        .field_count = COUNT_OF(vm_closure_fields),
                                        .row_size = sizeof(struct closure_row),
                                        .compare = by_vm_then_closure};

const struct table contributions_table = {.name = "contributions",
                                          .fields = contribution_fields,
                                          .field_count = COUNT_OF(contribution_fields),
                                          .row_size = sizeof(struct contribution_row),
                                          .compare = by_contributor};
