#include "heap/reference_chains.h"

#include "heap/chain_shapes.h"
#include "heap/field_layout.h"
#include "heap/hprof_file.h"
#include "heap/referrers.h"

#include <stdlib.h>

enum {
    MAX_SHAPES_LISTED = 1000,
    MAX_INSTANCES_LISTED = 100,
    STEPS_LISTED_AT_EACH_END = 50,
    TEXT_BETWEEN_CHECKS = 1 << 20
};

#define FIELD FIELD_ENTRY
#define ROW struct heap_chain_row
static const struct field chain_fields[] = {
#include "heap/chain_fields.def"
};

static int by_position(const void *left, const void *right) {
    const struct heap_chain_row *a = left, *b = right;
    return (a->position > b->position) - (a->position < b->position);
}

const struct table heap_chains_table = {.name = "heap chains",
                                        TABLE_FIELDS(chain_fields, struct heap_chain_row),
                                        .brief_keys = "class,loader,instances,shallow_bytes,chain",
                                        .compare = by_position};

struct chains {
    const struct hprof *dump;
    const struct field_layout *layout;
    const struct gc_root_paths *paths;
    struct shapes shapes;
    uint32_t *instances;      /* all objects, by type and then by distance from a root */
    uint32_t *first_instance; /* indexed by type */
    uint32_t *group_of_shape; /* a group number plus one; all zero between uses */
    struct vector classes;
    struct vector nodes; /* every row created so far */
    size_t unchecked_text_bytes;
    bool has_lost_dump;
};

/* All instances of a type, those with one shape, or a single one. A step's group is empty. */
struct instance_group {
    uint32_t id; /* the type, shape or object */
    uint32_t instances;
    uint32_t first_seen; /* where a shape first occurs among the instances of its type */
    uint64_t bytes;
};

struct node {
    struct heap_chain_row row;
    struct chains *chains;
    uint32_t type;
    struct instance_group group;
    struct vector children, referrers;
};

/* Takes ownership of `text`. */
static void add_node(struct chains *chains, struct vector *siblings, uint32_t type,
                     enum heap_level level, struct instance_group group, const char *text) {
    struct node *node = xcalloc(1, sizeof *node);
    *node = (struct node){.row = {.class = chains->dump->types[type].name,
                                  .loader = chains->dump->types[type].loader,
                                  .instances = group.instances ? (double)group.instances : NAN,
                                  .chain = text,
                                  .shallow_bytes = group.instances ? (double)group.bytes : NAN,
                                  .level = level,
                                  .position = siblings->count},
                          .chains = chains,
                          .type = type,
                          .group = group};
    vector_add(siblings, node);
    vector_add(&chains->nodes, node);
}

static void add_child(struct node *parent, enum heap_level level, struct instance_group group,
                      const char *text) {
    add_node(parent->chains, &parent->children, parent->type, level, group, text);
}

static uint64_t bytes_of(const struct chains *chains, uint32_t object) {
    return field_layout_object_bytes(chains->layout, chains->dump, object);
}

/* A full list still accepts large entries. At most `limit` more can be that large. */
static bool should_list(const struct node *parent, uint64_t bytes, size_t limit) {
    return parent->children.count < limit || bytes > parent->group.bytes / limit;
}

static void subtract(struct instance_group *left, struct instance_group part) {
    left->instances -= part.instances;
    left->bytes -= part.bytes;
}

static int by_instances(const void *left, const void *right) {
    const struct instance_group *a = left, *b = right;
    int order = compare_numbers(b->instances, a->instances);
    return order ? order : compare_numbers(a->first_seen, b->first_seen);
}

static const uint32_t *instances_of(const struct node *node) {
    return node->chains->instances + node->chains->first_instance[node->type];
}

/* Every shape repeats the names in its steps, so even a small dump can yield gigabytes of text. */
static bool has_memory_for_text(struct chains *chains) {
    if (chains->unchecked_text_bytes >= TEXT_BETWEEN_CHECKS && job_has_reserve())
        chains->unchecked_text_bytes = 0;
    return chains->unchecked_text_bytes < TEXT_BETWEEN_CHECKS;
}

static void list_shapes(struct node *node) {
    struct chains *chains = node->chains;
    struct instance_group left = node->group;
    uint32_t count = 0;
    struct instance_group *groups =
        xcalloc(left.instances < chains->shapes.count ? left.instances : chains->shapes.count,
                sizeof *groups);
    for (uint32_t i = 0; i < left.instances; i++) {
        objects_prefetch(chains->dump, instances_of(node) + i, left.instances - i);
        if (i + PREFETCH_MIDDLE < left.instances)
            __builtin_prefetch(&chains->shapes.of_object[instances_of(node)[i + PREFETCH_MIDDLE]]);
        uint32_t object = instances_of(node)[i], shape = chains->shapes.of_object[object];
        if (!chains->group_of_shape[shape]) {
            groups[count] = (struct instance_group){.id = shape, .first_seen = i};
            chains->group_of_shape[shape] = ++count;
        }
        groups[chains->group_of_shape[shape] - 1].instances++;
        groups[chains->group_of_shape[shape] - 1].bytes += bytes_of(chains, object);
    }
    for (uint32_t i = 0; i < count; i++)
        chains->group_of_shape[groups[i].id] = 0;
    qsort(groups, count, sizeof *groups, by_instances);
    bool has_memory = true;
    for (uint32_t i = 0; i < count && (has_memory = has_memory_for_text(chains)); i++)
        if (should_list(node, groups[i].bytes, MAX_SHAPES_LISTED)) {
            char *text = shapes_describe(chains->dump, &chains->shapes, groups[i].id);
            chains->unchecked_text_bytes += strlen(text);
            add_child(node, HEAP_SHAPE, groups[i], text);
            subtract(&left, groups[i]);
        }
    if (left.instances)
        add_child(node, HEAP_MORE, left,
                  xasprintf("%zu more chains%s", count - node->children.count,
                            has_memory ? "" : ", not listed for lack of memory"));
    free(groups);
}

static void list_instances(struct node *node) {
    const struct chains *chains = node->chains;
    bool is_array = chains->dump->types[node->type].element;
    struct instance_group left = node->group, unseen = left;
    for (const uint32_t *instance = instances_of(node) + left.first_seen;
         unseen.instances && should_list(node, is_array ? unseen.bytes : 0, MAX_INSTANCES_LISTED);
         instance++) {
        if (chains->shapes.of_object[*instance] != node->group.id)
            continue;
        struct instance_group one = {
            .id = *instance, .instances = 1, .bytes = bytes_of(chains, *instance)};
        subtract(&unseen, one);
        if (should_list(node, one.bytes, MAX_INSTANCES_LISTED)) {
            add_child(node, HEAP_INSTANCE, one, object_describe(chains->dump, *instance));
            subtract(&left, one);
        }
    }
    if (left.instances)
        add_child(node, HEAP_MORE, left, xasprintf("%u more instances", left.instances));
}

static void list_steps(struct node *node) {
    const struct gc_root_paths *paths = node->chains->paths;
    uint32_t length = gc_root_paths_length(paths, node->group.id);
    for (uint32_t at = node->group.id, i = 0; at != NO_INDEX; at = paths->holder[at], i++)
        if (i < STEPS_LISTED_AT_EACH_END || length - i <= STEPS_LISTED_AT_EACH_END)
            add_child(node, HEAP_STEP, (struct instance_group){0},
                      shapes_describe_step(node->chains->dump, paths, at));
        else if (i == STEPS_LISTED_AT_EACH_END)
            add_child(node, HEAP_MORE, (struct instance_group){0},
                      xasprintf("%u more steps", length - 2 * STEPS_LISTED_AT_EACH_END));
}

/* After one failure the mapping reads as zeros, so there is no point in trying again. */
static bool read_dump(struct chains *chains, void (*read)(void *context), void *context) {
    chains->has_lost_dump = chains->has_lost_dump || !hprof_file_read(chains->dump, read, context);
    return !chains->has_lost_dump;
}

static void list_children(void *context) {
    struct node *node = context;
    if (node->row.level == HEAP_CLASS)
        list_shapes(node);
    else if (node->row.level == HEAP_SHAPE)
        list_instances(node);
    else
        list_steps(node);
}

const struct vector *heap_chain_children(const struct heap_chain_row *row) {
    struct node *node = (struct node *)row;
    if (node->children.count || row->level >= HEAP_STEP)
        return &node->children;
    if (!read_dump(node->chains, list_children, node)) {
        node->children.count = 0;
        add_child(node, HEAP_MORE, node->group, xstrdup("unknown: " HPROF_CHANGED_MESSAGE));
    }
    return &node->children;
}

struct referrer_request {
    struct chains *chains;
    struct node **node_of_type;
    struct heap_job *job;
    bool ok;
};

static bool is_requested(const void *context, uint32_t object) {
    const struct referrer_request *request = context;
    const struct node *node = request->node_of_type[object_type(request->chains->dump, object)];
    if (!node || node->row.level == HEAP_CLASS)
        return node;
    return node->group.id ==
           (node->row.level == HEAP_SHAPE ? request->chains->shapes.of_object[object] : object);
}

static void list_referrers(void *context) {
    struct referrer_request *request = context;
    struct chains *chains = request->chains;
    struct referrer_search search = {.dump = chains->dump,
                                     .layout = chains->layout,
                                     .shapes = &chains->shapes,
                                     .is_wanted = is_requested,
                                     .context = request};
    request->ok = referrers_find(&search, request->job);
    for (size_t i = 0, end = 0; request->ok && i < search.count; i = end) {
        uint32_t type = search.found[i].type;
        struct vector *rows = &request->node_of_type[type]->referrers;
        while (end < search.count && search.found[end].type == type)
            end++;
        for (; i < end && rows->count < MAX_SHAPES_LISTED && has_memory_for_text(chains); i++) {
            const struct referrer *found = &search.found[i];
            char *text =
                shapes_describe_from(chains->dump, &chains->shapes, found->step, found->shape);
            chains->unchecked_text_bytes += strlen(text);
            add_node(chains, rows, type, HEAP_REFERRER,
                     (struct instance_group){.instances = found->instances, .bytes = found->bytes},
                     text);
        }
        if (i < end)
            add_node(chains, rows, type, HEAP_MORE, (struct instance_group){0},
                     xasprintf("%zu more referrers", end - i));
    }
    free(search.found);
}

bool heap_chain_find_referrers(const struct vector *rows, struct heap_job *job) {
    if (!rows->count)
        return true;
    struct chains *chains = ((struct node *)rows->items[0])->chains;
    struct referrer_request request = {
        chains, job_calloc(job, chains->dump->type_count, sizeof(struct node *)), job, false};
    if (!request.node_of_type)
        return false;
    for (size_t i = 0; i < rows->count; i++) {
        struct node *node = rows->items[i];
        node->referrers.count = 0;
        request.node_of_type[node->type] = node;
    }
    if (!read_dump(chains, list_referrers, &request))
        request.ok = error_set(&job->error, "take a new dump", HPROF_CHANGED_MESSAGE);
    free(request.node_of_type);
    return request.ok;
}

const struct vector *heap_chain_referrers(const struct heap_chain_row *row) {
    return &((const struct node *)row)->referrers;
}

struct instance_request {
    struct chains *chains;
    uint64_t id;
    struct vector found;
};

static void find_instance(void *context) {
    struct instance_request *request = context;
    struct chains *chains = request->chains;
    uint32_t object = object_find(chains->dump, request->id);
    if (object != NO_INDEX)
        add_node(chains, &request->found, object_type(chains->dump, object), HEAP_INSTANCE,
                 (struct instance_group){object, 1, 0, bytes_of(chains, object)},
                 object_describe(chains->dump, object));
}

const struct heap_chain_row *chains_find_instance(struct chains *chains, uint64_t id) {
    struct instance_request request = {.chains = chains, .id = id};
    read_dump(chains, find_instance, &request);
    const struct heap_chain_row *row = request.found.count ? request.found.items[0] : NULL;
    vector_free(&request.found);
    return row;
}

static void sort_instances(struct chains *chains) {
    const struct hprof *dump = chains->dump;
    for (uint32_t type = 0, end = 0; type < dump->type_count; type++)
        chains->first_instance[type] = end += dump->types[type].instances;
    for (size_t i = dump->object_count; i--;) {
        if (i >= PREFETCH_FAR)
            __builtin_prefetch(&dump->objects[chains->paths->order[i - PREFETCH_FAR]]);
        uint32_t object = chains->paths->order[i];
        chains->instances[--chains->first_instance[object_type(dump, object)]] = object;
    }
}

static bool list_classes(struct chains *chains, struct heap_job *job) {
    const struct hprof *dump = chains->dump;
    struct instance_group *groups = job_calloc(job, dump->type_count, sizeof *groups);
    if (!groups)
        return false;
    for (uint32_t type = 0; type < dump->type_count; type++)
        groups[type] = (struct instance_group){type, dump->types[type].instances, type, 0};
    bool ok = true;
    for (uint32_t object = 0; ok && object < dump->object_count; object++) {
        groups[object_type(dump, object)].bytes += bytes_of(chains, object);
        ok = job_tick(job, "adding up sizes", object, dump->object_count);
    }
    qsort(groups, dump->type_count, sizeof *groups, by_instances);
    for (size_t i = 0; ok && i < dump->type_count && groups[i].instances; i++) {
        uint32_t type = groups[i].id;
        add_node(chains, &chains->classes, type, HEAP_CLASS, groups[i],
                 xasprintf("%s@%s", dump->types[type].name, chains->dump->types[type].loader));
    }
    free(groups);
    return ok;
}

struct chains *chains_build(const struct hprof *dump, const struct field_layout *layout,
                            const struct gc_root_paths *paths, struct heap_job *job) {
    struct chains *chains = xcalloc(1, sizeof *chains);
    *chains = (struct chains){.dump = dump, .layout = layout, .paths = paths};
    if (shapes_build(&chains->shapes, dump, paths, job) &&
        (chains->instances = job_calloc(job, dump->object_count, sizeof(uint32_t))) &&
        (chains->first_instance = job_calloc(job, dump->type_count, sizeof(uint32_t))) &&
        (chains->group_of_shape = job_calloc(job, chains->shapes.count, sizeof(uint32_t)))) {
        sort_instances(chains);
        if (list_classes(chains, job))
            return chains;
    }
    chains_free(chains);
    return NULL;
}

const struct vector *chains_classes(const struct chains *chains) {
    return &chains->classes;
}

bool chains_have_lost_dump(const struct chains *chains) {
    return chains->has_lost_dump;
}

void chains_free(struct chains *chains) {
    if (!chains)
        return;
    for (size_t i = 0; i < chains->nodes.count; i++) {
        struct node *node = chains->nodes.items[i];
        free((char *)node->row.chain);
        vector_free(&node->children);
        vector_free(&node->referrers);
    }
    vector_free_items(&chains->nodes);
    vector_free(&chains->nodes);
    vector_free(&chains->classes);
    free(chains->shapes.items);
    free(chains->shapes.of_object);
    free(chains->instances);
    free(chains->first_instance);
    free(chains->group_of_shape);
    free(chains);
}
