#include "heap/chain_shapes.h"

#include "heap/chain_label.h"
#include "util/alloc.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    MAX_PERIOD = 8,
    /* Beyond this count a new shape keeps only its last step, and beyond twice this count none. */
    MAX_SHAPES = 1 << 19,
    /* The shape "...", which always exists. */
    ELIDED_SHAPE = 0
};

struct builder {
    struct shapes *shapes;
    uint32_t *index; /* an open-addressing hash table of shape numbers plus one */
    uint64_t index_mask, seed;
    size_t capacity;
};

static const struct chain_step elided = {.kind = REF_ELIDED};

struct chain_step shapes_step(const struct hprof *dump, uint32_t from, uint32_t position) {
    if (from == NO_INDEX)
        return (struct chain_step){.kind = (enum ref_kind)position};
    struct refs refs = object_refs(dump, from);
    enum ref_kind kind = refs_kind(&refs, position);
    if (kind == REF_CLASS)
        return (struct chain_step){kind, object_type(dump, from), 0};
    return (struct chain_step){kind, from < dump->class_count ? from : object_type(dump, from),
                               position};
}

static struct chain_step last_step(const struct hprof *dump, const struct gc_root_paths *paths,
                                   uint32_t object) {
    return shapes_step(dump, paths->holder[object], paths->position[object]);
}

static bool steps_match(struct chain_step a, struct chain_step b) {
    return a.kind == b.kind && a.type == b.type && step_slot(a) == step_slot(b);
}

/* If the shape ends with the same steps twice, maps it to the shape that has them once. */
static void fold(struct shape *items, struct shape *shape) {
    struct shape *last[2 * MAX_PERIOD] = {shape};
    size_t count = 1;
    for (; count < COUNT_OF(last) && last[count - 1]->parent != NO_INDEX; count++)
        last[count] = &items[last[count - 1]->parent];
    for (size_t period = 1; 2 * period <= count; period++) {
        size_t matches = 0;
        while (matches < period && steps_match(last[matches]->step, last[period + matches]->step))
            matches++;
        if (matches < period)
            continue;
        for (size_t i = 0; i < period; i++) {
            struct shape *kept = last[period + i];
            kept->repeats = true;
            if (kept->step.kind == REF_ELEMENT)
                kept->step.position = NO_INDEX;
        }
        shape->canonical = last[period]->canonical;
        return;
    }
}

/* Finds or adds a shape. Returns NO_INDEX if it is new and `limit` shapes exist. */
static uint32_t intern(const struct builder *builder, uint32_t parent, struct chain_step step,
                       size_t limit) {
    struct shapes *shapes = builder->shapes;
    uint64_t at = mix_bits(mix_bits(((uint64_t)parent << 32 | step.type) ^ builder->seed) +
                           (uint64_t)step_slot(step) * REF_KINDS + step.kind);
    for (; builder->index[at & builder->index_mask]; at++) {
        struct shape *known = &shapes->items[builder->index[at & builder->index_mask] - 1];
        if (known->parent == parent && steps_match(known->step, step)) {
            if (known->step.position != step.position)
                known->step.position = NO_INDEX;
            return known->canonical;
        }
    }
    if (shapes->count >= limit)
        return NO_INDEX;
    struct shape *shape = &shapes->items[shapes->count];
    *shape = (struct shape){.step = step,
                            .parent = parent,
                            .canonical = (uint32_t)shapes->count,
                            .length = parent == NO_INDEX ? 1 : shapes->items[parent].length + 1};
    builder->index[at & builder->index_mask] = (uint32_t)++shapes->count;
    fold(shapes->items, shape);
    return shape->canonical;
}

static uint32_t extend(const struct builder *builder, uint32_t parent, struct chain_step step) {
    const struct shape *items = builder->shapes->items;
    if (parent != NO_INDEX && items[parent].length >= MAX_SHAPE_STEPS) {
        parent = items[parent].parent;
        if (items[parent].step.kind != REF_ELIDED)
            parent = intern(builder, parent, elided, MAX_SHAPES);
        if (parent == NO_INDEX)
            parent = ELIDED_SHAPE;
    }
    uint32_t shape = intern(builder, parent, step, MAX_SHAPES);
    if (shape == NO_INDEX)
        shape = intern(builder,
                       step.kind >= ROOT_GLOBAL && step.kind <= ROOT_NONE ? NO_INDEX : ELIDED_SHAPE,
                       step, 2 * (size_t)MAX_SHAPES);
    return shape == NO_INDEX ? ELIDED_SHAPE : shape;
}

/* A walk along a list or a tree is one step, whatever its length and the fields that it uses. */
static uint32_t extend_by_link(const struct builder *builder, uint32_t parent,
                               struct chain_step step) {
    struct shape *items = builder->shapes->items;
    struct chain_step link = {REF_LINK, step.type, 0};
    uint32_t shape = parent;
    if (steps_match(items[parent].step, link))
        items[parent].repeats = true;
    else
        shape = extend(builder, parent, link);
    items[shape].links |= UINT64_C(1) << step.position;
    return shape;
}

PREFETCHER prefetch_steps(const struct shapes *shapes, const struct hprof *dump,
                          const struct gc_root_paths *paths, size_t iteration) {
    if (iteration + PREFETCH_FAR >= dump->object_count)
        return;
    uint32_t later = paths->order[iteration + PREFETCH_FAR];
    __builtin_prefetch(&paths->holder[later]);
    __builtin_prefetch(&paths->position[later]);
    __builtin_prefetch(&dump->objects[later]);
    __builtin_prefetch(&shapes->of_object[later]);
    uint32_t holder = paths->holder[paths->order[iteration + PREFETCH_MIDDLE]];
    if (holder != NO_INDEX) {
        __builtin_prefetch(&dump->objects[holder]);
        __builtin_prefetch(&shapes->of_object[holder]);
    }
}

/* Free builder->index even after a failure. */
static bool start(struct builder *builder, struct shapes *shapes, const struct hprof *dump,
                  size_t objects, struct heap_job *job) {
    /* Each object adds at most two shapes. */
    size_t max_shapes = 4;
    while (max_shapes <= 2 * objects && max_shapes < 2 * (size_t)MAX_SHAPES)
        max_shapes *= 2;
    *builder = (struct builder){shapes, job_calloc(job, 2 * max_shapes, sizeof(uint32_t)),
                                2 * max_shapes - 1, dump->index.seed, 0};
    if (!builder->index ||
        !job_grow(job, &shapes->items, 2, &builder->capacity, sizeof *shapes->items))
        return false;
    intern(builder, NO_INDEX, elided, MAX_SHAPES);
    return true;
}

/* `shape` is that of the object's holder, and becomes the object's. */
static bool add_object(struct builder *builder, const struct hprof *dump,
                       const struct gc_root_paths *paths, uint32_t object, uint32_t *shape,
                       struct heap_job *job) {
    struct chain_step step = last_step(dump, paths, object);
    bool is_link =
        step.kind == REF_FIELD && step.type == object_type(dump, object) && step.position < 64;
    *shape = is_link ? extend_by_link(builder, *shape, step) : extend(builder, *shape, step);
    return job_grow(job, &builder->shapes->items, builder->shapes->count + 1, &builder->capacity,
                    sizeof(struct shape));
}

bool shapes_build(struct shapes *shapes, const struct hprof *dump,
                  const struct gc_root_paths *paths, struct heap_job *job) {
    struct builder builder;
    bool ok = start(&builder, shapes, dump, dump->object_count, job) &&
              (shapes->of_object = job_calloc(job, dump->object_count, sizeof(uint32_t)));
    for (size_t i = 0; ok && i < dump->object_count; i++) {
        prefetch_steps(shapes, dump, paths, i);
        uint32_t object = paths->order[i], holder = paths->holder[object];
        shapes->of_object[object] = holder == NO_INDEX ? NO_INDEX : shapes->of_object[holder];
        ok = add_object(&builder, dump, paths, object, &shapes->of_object[object], job) &&
             job_tick(job, "grouping chains", i, dump->object_count);
    }
    free(builder.index);
    return ok;
}

static const char *const phrases[REF_KINDS] = {
    [REF_FIELD] = "stored in field",
    [REF_LINK] = "stored in field",
    [REF_STATIC] = "stored in static field",
    [REF_WEAK] = "held only weakly, by",
    [REF_CLASS] = "the class of",
    [REF_SUPERCLASS] = "the superclass of",
    [REF_LOADER] = "the class loader of",
    [REF_SIGNERS] = "the signers of",
    [REF_DOMAIN] = "the protection domain of",
    [REF_CONSTANT] = "a constant of",
    [ROOT_GLOBAL] = "a global root (JNI or the JVM)",
    [ROOT_SYSTEM] = "a global root (system class)",
    [ROOT_THREAD] = "a global root (live thread)",
    [ROOT_MONITOR] = "a global root (locked monitor)",
    [ROOT_UNKNOWN] = "a global root",
    [ROOT_STACK] = "on a thread's stack",
    [ROOT_NONE] = "no root in the dump: garbage, or held by the JVM itself",
    [REF_ELIDED] = "..."};

static char *slot_name(const struct hprof *dump, struct span slots, uint32_t position) {
    char name[NAME_SIZE];
    return xstrdup(hprof_string(dump, dump->slots[slots.first + position].name, name));
}

static char *describe(const struct hprof *dump, struct chain_step step, uint64_t links) {
    const struct hprof_type *type = &dump->types[step.type];
    char *fields = NULL;
    switch (step.kind) {
    case REF_ELEMENT:
        return step.position == NO_INDEX
                   ? xasprintf("stored at index n in array %s", type->name)
                   : xasprintf("stored at index %u in array %s", step.position, type->name);
    case REF_FIELD:
    case REF_STATIC:
        fields = slot_name(dump, step.kind == REF_FIELD ? type->slots : type->class_slots,
                           step.position);
        break;
    case REF_LINK:
        for (; links; links &= links - 1)
            fields = text_append(fields, " or ",
                                 slot_name(dump, type->slots, (uint32_t)__builtin_ctzll(links)));
        break;
    default:
        return step.kind >= ROOT_GLOBAL ? xstrdup(phrases[step.kind])
                                        : xasprintf("%s %s", phrases[step.kind], type->name);
    }
    char *text = xasprintf("%s %s of %s", phrases[step.kind], fields ? fields : "?", type->name);
    free(fields);
    return text;
}

char *shapes_describe_step(const struct hprof *dump, const struct gc_root_paths *paths,
                           uint32_t object) {
    char *text = describe(dump, last_step(dump, paths, object), 0);
    uint32_t holder = paths->holder[object];
    return holder == NO_INDEX
               ? text
               : text_append(text, " ", xasprintf("#0x%" PRIx64, object_id(dump, holder)));
}

char *shapes_describe(const struct hprof *dump, const struct shapes *shapes, uint32_t shape) {
    char *text = NULL;
    for (; shape != NO_INDEX; shape = shapes->items[shape].parent) {
        const struct shape *item = &shapes->items[shape];
        text = text_append(text, HEAP_STEP_SEPARATOR, describe(dump, item->step, item->links));
        if (item->repeats)
            text = text_append(text, " ", xstrdup("(once or more)"));
    }
    return text;
}

char *shapes_describe_from(const struct hprof *dump, const struct shapes *shapes,
                           struct chain_step step, uint32_t shape) {
    char *text = describe(dump, step, 0);
    return shape == NO_INDEX
               ? text
               : text_append(text, HEAP_STEP_SEPARATOR, shapes_describe(dump, shapes, shape));
}

char *shapes_describe_reference(const struct hprof *dump, const struct gc_root_paths *paths,
                                uint32_t object, uint32_t position, struct heap_job *job) {
    size_t length = gc_root_paths_length(paths, object);
    struct shapes shapes = {0};
    struct builder builder;
    uint32_t *path = NULL, shape = NO_INDEX;
    bool ok = start(&builder, &shapes, dump, length, job) &&
              (path = job_calloc(job, length, sizeof *path));
    for (size_t i = 0; ok && i < length; i++)
        path[i] = i ? paths->holder[path[i - 1]] : object;
    for (size_t i = length; ok && i--;)
        ok = add_object(&builder, dump, paths, path[i], &shape, job);
    struct chain_step step = shapes_step(dump, object, position);
    char *text = ok ? shapes_describe_from(dump, &shapes, step, shape) : NULL;
    free(path);
    free(builder.index);
    free(shapes.items);
    return text;
}
