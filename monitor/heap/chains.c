#include "heap/chains.h"

#include "heap/words.h"

#include <stdlib.h>

enum {
    MOST_SHAPES_LISTED = 1000,
    MOST_INSTANCES_LISTED = 100,
    STEPS_LISTED_AT_EACH_END = 50
};

struct node {
    struct heap_chain_row row;
    struct chains *chains;
    uint32_t type;
    uint32_t subject;    /* its shape or its object */
    uint32_t first_seen; /* of a shape, among the members of its type */
    struct list children;
};

/* The instances of a type, or those that have one shape. */
struct share {
    uint32_t subject, instances, first_seen;
};

/* Takes over the text. */
static void add_node(struct chains *chains, struct list *siblings, uint32_t type,
                     enum heap_level level, uint32_t subject, double instances, const char *text) {
    struct node *node = memory_zeroed(1, sizeof *node);
    *node = (struct node){.row = {.class = chains->dump->types[type].name,
                                  .loader = chains->loaders[type],
                                  .instances = instances,
                                  .chain = text,
                                  .level = level,
                                  .position = siblings->count},
                          .chains = chains,
                          .type = type,
                          .subject = subject};
    list_add(siblings, node);
    list_add(&chains->nodes, node);
}

static void add_child(struct node *parent, enum heap_level level, uint32_t subject,
                      double instances, const char *text) {
    add_node(parent->chains, &parent->children, parent->type, level, subject, instances, text);
}

static int most_first(const void *left, const void *right) {
    const struct share *a = left, *b = right;
    int order = compare_numbers(b->instances, a->instances);
    return order ? order : compare_numbers(a->first_seen, b->first_seen);
}

static const uint32_t *members_of(const struct node *node) {
    return node->chains->members + node->chains->first_member[node->type];
}

static void list_shapes(struct node *node) {
    struct chains *chains = node->chains;
    uint32_t left = chains->dump->types[node->type].instances, count = 0;
    struct share *shares =
        memory_zeroed(left < chains->shapes.count ? left : chains->shapes.count, sizeof *shares);
    for (uint32_t i = 0; i < left; i++) {
        uint32_t shape = chains->shapes.of_object[members_of(node)[i]];
        if (!chains->tally[shape]++)
            shares[count++] = (struct share){shape, 0, i};
    }
    for (uint32_t i = 0; i < count; i++) {
        shares[i].instances = chains->tally[shares[i].subject];
        chains->tally[shares[i].subject] = 0;
    }
    qsort(shares, count, sizeof *shares, most_first);
    for (uint32_t i = 0; i < count && i < MOST_SHAPES_LISTED; i++) {
        add_child(node, HEAP_SHAPE, shares[i].subject, shares[i].instances,
                  words_for_shape(chains->dump, &chains->shapes, shares[i].subject));
        ((struct node *)node->children.items[i])->first_seen = shares[i].first_seen;
        left -= shares[i].instances;
    }
    if (left)
        add_child(node, HEAP_MORE, 0, left,
                  memory_format("%u more chains", count - MOST_SHAPES_LISTED));
    free(shares);
}

static void list_instances(struct node *node) {
    const struct chains *chains = node->chains;
    uint32_t left = (uint32_t)node->row.instances;
    for (const uint32_t *member = members_of(node) + node->first_seen;
         left && node->children.count < MOST_INSTANCES_LISTED; member++)
        if (chains->shapes.of_object[*member] == node->subject) {
            add_child(node, HEAP_INSTANCE, *member, 1, words_for_object(chains->dump, *member));
            left--;
        }
    if (left)
        add_child(node, HEAP_MORE, 0, left, memory_format("%u more instances", left));
}

static void list_steps(struct node *node) {
    const struct paths *paths = node->chains->paths;
    uint32_t length = 0;
    for (uint32_t at = node->subject; at != NO_INDEX; at = paths->holder[at])
        length++;
    for (uint32_t at = node->subject, i = 0; at != NO_INDEX; at = paths->holder[at], i++)
        if (i < STEPS_LISTED_AT_EACH_END || length - i <= STEPS_LISTED_AT_EACH_END)
            add_child(node, HEAP_STEP, at, NAN, words_for_step(node->chains->dump, paths, at));
        else if (i == STEPS_LISTED_AT_EACH_END)
            add_child(node, HEAP_MORE, 0, NAN,
                      memory_format("%u more steps", length - 2 * STEPS_LISTED_AT_EACH_END));
}

const struct list *heap_chain_children(const struct heap_chain_row *row) {
    struct node *node = (struct node *)row;
    if (node->children.count)
        return &node->children;
    if (row->level == HEAP_CLASS)
        list_shapes(node);
    else if (row->level == HEAP_SHAPE)
        list_instances(node);
    else if (row->level == HEAP_INSTANCE)
        list_steps(node);
    return &node->children;
}

static void sort_members(struct chains *chains) {
    const struct dump *dump = chains->dump;
    for (uint32_t type = 0, end = 0; type < dump->type_count; type++)
        chains->first_member[type] = end += dump->types[type].instances;
    for (size_t i = dump->object_count; i--;) {
        uint32_t object = chains->paths->order[i];
        chains->members[--chains->first_member[object_type(dump, object)]] = object;
    }
}

static void list_classes(struct chains *chains) {
    const struct dump *dump = chains->dump;
    struct share *shares = memory_zeroed(dump->type_count, sizeof *shares);
    for (uint32_t type = 0; type < dump->type_count; type++)
        shares[type] = (struct share){type, dump->types[type].instances, type};
    qsort(shares, dump->type_count, sizeof *shares, most_first);
    for (size_t i = 0; i < dump->type_count && shares[i].instances; i++) {
        uint32_t type = shares[i].subject;
        add_node(chains, &chains->classes, type, HEAP_CLASS, type, shares[i].instances,
                 memory_format("%s@%s", dump->types[type].name, chains->loaders[type]));
    }
    free(shares);
}

bool chains_build(struct chains *chains, struct heap_job *job) {
    if (!shapes_find(&chains->shapes, chains->dump, chains->paths, job))
        return false;
    chains->members = job_array(job, chains->dump->object_count, sizeof(uint32_t));
    chains->first_member = job_array(job, chains->dump->type_count, sizeof(uint32_t));
    chains->tally = job_array(job, chains->shapes.count, sizeof(uint32_t));
    if (!chains->members || !chains->first_member || !chains->tally)
        return false;
    sort_members(chains);
    list_classes(chains);
    return true;
}

void chains_free(struct chains *chains) {
    for (size_t i = 0; i < chains->nodes.count; i++) {
        struct node *node = chains->nodes.items[i];
        free((char *)node->row.chain);
        list_free(&node->children);
    }
    list_free_items(&chains->nodes);
    list_free(&chains->classes);
    free(chains->shapes.items);
    free(chains->shapes.of_object);
    free(chains->members);
    free(chains->first_member);
    free(chains->tally);
}
