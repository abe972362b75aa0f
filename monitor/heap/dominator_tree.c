/* This is Lengauer and Tarjan's algorithm, with path compression and without recursion. Semi-NCA
 * would be shorter, but takes quadratic time on a long list whose items are also in an array. */
#include "heap/dominator_tree.h"

#include <stdlib.h>

static const char stage_numbering[] = "ordering objects";

/* An edge from a predecessor with a higher number. Edge 0 ends a list. */
struct edge {
    uint32_t from, next;
};

/* Nodes are numbered depth first. */
struct graph {
    const struct hprof *dump;
    const uint8_t *reach;
    struct heap_job *job;
    uint32_t count;
    uint32_t *object, *ancestor, *semi;
    uint32_t *first_edge; /* reused for a node's dominator once its edges are processed */
    struct edge *edges;
    size_t edge_count, edge_capacity;

    uint32_t *node_of, *resume_at; /* used while numbering; by object and by depth */
    uint32_t *label, *bucket;      /* used after numbering */
};

/* A weak reference, or one from a less reachable object, must not affect who retains a more
 * reachable object. */
static bool is_relevant_edge(const struct graph *graph, uint32_t from, uint32_t to,
                             enum ref_kind kind) {
    unsigned source = graph->reach[from] & REACH_MASK, target = graph->reach[to] & REACH_MASK;
    return target > source || (target == source && (kind != REF_WEAK || target != REACH_STRONG));
}

static uint32_t add_node(struct graph *graph, uint32_t object, uint32_t parent) {
    uint32_t node = graph->node_of[object] = ++graph->count;
    graph->object[node] = object;
    graph->ancestor[node] = parent;
    graph->semi[node] = graph->reach[object] & REACH_IS_ROOT ? 0 : parent;
    return node;
}

/* Most edges need not be stored: an edge from a lower number only updates the semidominator. */
static bool add_edge(struct graph *graph, uint32_t from, uint32_t to) {
    if (from < graph->semi[to])
        graph->semi[to] = from;
    if (from <= to || !graph->semi[to])
        return true;
    if (graph->edge_count == UINT32_MAX)
        return job_fail_limit(graph->job, object_offset(graph->dump, graph->object[from]),
                              UINT32_MAX, "references");
    if (!job_grow(graph->job, &graph->edges, graph->edge_count, &graph->edge_capacity,
                  sizeof(struct edge)))
        return false;
    graph->edges[graph->edge_count] = (struct edge){from, graph->first_edge[to]};
    graph->first_edge[to] = (uint32_t)graph->edge_count++;
    return true;
}

enum {
    PREFETCH_ELEMENTS = 64,
    PREFETCH_LEVELS = 4, /* enough for a map's entry, its value, and what that holds */
    MAX_LEVEL_WIDTH = 4 * PREFETCH_ELEMENTS,
    MAX_REFS_PER_OBJECT = 8
};

struct prefetch_level {
    uint64_t ids[MAX_LEVEL_WIDTH];
    size_t count;
};

static void add_targets(struct prefetch_level *level, const struct hprof *dump,
                        const struct refs *refs, uint32_t first, uint32_t limit) {
    for (uint32_t at = first;
         at < refs->count && at - first < limit && level->count < MAX_LEVEL_WIDTH; at++) {
        uint64_t id = level->ids[level->count] = refs_id(dump, refs, at);
        id_table_prefetch(&dump->index, id);
        level->count += id != 0;
    }
}

/* A depth-first search learns its next object only on arrival, so it stalls on memory at every
 * step. This walks ahead from many elements of an array at once, level by level, so that the cache
 * misses overlap. It stops at objects that already have a node, and changes only CPU caches. It
 * saves a third of the user CPU time of `heap classes` on a heap that is mostly one HashMap. */
static void prefetch_subgraph(const struct hprof *dump, const struct refs *array, uint32_t first,
                              const uint32_t *node_of, const uint8_t *reach) {
    struct prefetch_level level;
    level.count = 0;
    add_targets(&level, dump, array, first, PREFETCH_ELEMENTS);
    for (int depth = 0; depth < PREFETCH_LEVELS && level.count; depth++) {
        uint32_t objects[MAX_LEVEL_WIDTH];
        size_t found = 0, referrers = 0;
        for (size_t i = 0; i < level.count; i++) {
            uint32_t object = id_table_find(&dump->index, level.ids[i]);
            if (object == NO_INDEX)
                continue;
            __builtin_prefetch(&dump->objects[object]);
            __builtin_prefetch(&node_of[object]);
            __builtin_prefetch(&reach[object]);
            objects[found++] = object;
        }
        for (size_t i = 0; i < found; i++) {
            const struct hprof_type *type = &dump->types[object_type(dump, objects[i])];
            if (node_of[objects[i]] || (!type->slots.count && type->element != BASIC_OBJECT))
                continue;
            object_prefetch(dump, objects[i]);
            objects[referrers++] = objects[i];
        }
        level.count = 0;
        for (size_t i = 0; i < referrers; i++) {
            struct refs refs = object_refs(dump, objects[i]);
            add_targets(&level, dump, &refs, 0, MAX_REFS_PER_OBJECT);
        }
    }
}

static bool number_from(struct graph *graph, uint32_t root) {
    const struct hprof *dump = graph->dump;
    for (uint32_t node = add_node(graph, root, 0), depth = 0, at = 0; node;) {
        uint32_t object = graph->object[node], unvisited = NO_INDEX;
        struct refs refs = object_refs(dump, object);
        for (; at <= refs.count && unvisited == NO_INDEX; at++) {
            if (!job_tick_within(graph->job, stage_numbering, at, graph->count, dump->object_count))
                return false;
            if (!refs.slots && refs.count > PREFETCH_NEAR && at % PREFETCH_ELEMENTS == 0)
                prefetch_subgraph(dump, &refs, at, graph->node_of, graph->reach);
            uint32_t target = refs_target(dump, &refs, at);
            if (target == NO_INDEX ||
                !is_relevant_edge(graph, object, target, refs_kind(&refs, at)))
                continue;
            if (!graph->node_of[target])
                unvisited = target;
            else if (!add_edge(graph, node, graph->node_of[target]))
                return false;
        }
        if (unvisited == NO_INDEX) {
            node = graph->ancestor[node];
            at = node ? graph->resume_at[--depth] : 0;
            continue;
        }
        if (!job_tick(graph->job, stage_numbering, graph->count, dump->object_count))
            return false;
        graph->resume_at[depth++] = at;
        node = add_node(graph, unvisited, node);
        at = 0;
    }
    return true;
}

static bool number_nodes(struct graph *graph) {
    size_t objects = graph->dump->object_count;
    graph->node_of = job_calloc(graph->job, objects, sizeof(uint32_t));
    graph->resume_at = job_calloc(graph->job, objects, sizeof(uint32_t));
    bool ok = graph->node_of && graph->resume_at;
    for (uint32_t object = 0; ok && object < objects; object++)
        if (graph->reach[object] & REACH_IS_ROOT && !graph->node_of[object])
            ok = number_from(graph, object);
    free(graph->node_of);
    free(graph->resume_at);
    return ok && (graph->count == objects ||
                  job_fail_damaged(graph->job, 0, "it changed while it was being read"));
}

/* Returns the node with the lowest semidominator among `node` and its ancestors numbered above
 * `current`. The links are reversed on the way up, and serve as the stack on the way down. */
static uint32_t evaluate(const struct graph *graph, uint32_t node, uint32_t current) {
    uint32_t *ancestor = graph->ancestor, *label = graph->label, below = NO_INDEX;
    while (ancestor[node] > current) {
        uint32_t above = ancestor[node];
        ancestor[node] = below;
        below = node;
        node = above;
    }
    for (uint32_t top = ancestor[node]; below != NO_INDEX;) {
        if (graph->semi[label[node]] < graph->semi[label[below]])
            label[below] = label[node];
        node = below;
        below = ancestor[node];
        ancestor[node] = top;
    }
    return label[node];
}

/* bucket[node] is the head of the node's own list until the node is processed. After that it is the
 * node's link in another list. */
static void process_node(const struct graph *graph, uint32_t node) {
    uint32_t *semi = graph->semi, *bucket = graph->bucket, *dominator = graph->first_edge;
    for (uint32_t waiting = bucket[node]; waiting; waiting = bucket[waiting]) {
        uint32_t lowest = evaluate(graph, waiting, node);
        dominator[waiting] = semi[lowest] < node ? lowest : node;
    }
    for (uint32_t edge = graph->first_edge[node]; edge; edge = graph->edges[edge].next) {
        uint32_t lowest = evaluate(graph, graph->edges[edge].from, node);
        if (semi[lowest] < semi[node])
            semi[node] = semi[lowest];
    }
    graph->label[node] = node;
    dominator[node] = semi[node];
    if (semi[node] && semi[node] != graph->ancestor[node]) {
        bucket[node] = bucket[semi[node]];
        bucket[semi[node]] = node;
    }
}

static bool compute_dominators(struct graph *graph) {
    graph->label = job_calloc(graph->job, graph->count + 1, sizeof(uint32_t));
    graph->bucket = job_calloc(graph->job, graph->count + 1, sizeof(uint32_t));
    bool ok = graph->label && graph->bucket;
    for (uint32_t node = graph->count; ok && node; node--) {
        process_node(graph, node);
        ok = job_tick(graph->job, "finding dominators", graph->count - node, graph->count);
    }
    uint32_t *dominator = graph->first_edge;
    for (uint32_t node = 1; ok && node <= graph->count; node++)
        if (dominator[node] != graph->semi[node])
            dominator[node] = dominator[dominator[node]];
    free(graph->label);
    free(graph->bucket);
    return ok;
}

bool dominator_tree_build(struct dominator_tree *tree, struct hprof *dump, const uint8_t *reach,
                          struct heap_job *job) {
    size_t nodes = dump->object_count + 1;
    struct graph graph = {.dump = dump,
                          .reach = reach,
                          .job = job,
                          .object = job_calloc(job, nodes, sizeof(uint32_t)),
                          .ancestor = job_calloc(job, nodes, sizeof(uint32_t)),
                          .semi = job_calloc(job, nodes, sizeof(uint32_t)),
                          .first_edge = job_calloc(job, nodes, sizeof(uint32_t)),
                          .edges = xcalloc(1, sizeof(struct edge)),
                          .edge_count = 1,
                          .edge_capacity = 1};
    bool ok =
        graph.object && graph.ancestor && graph.semi && graph.first_edge && number_nodes(&graph);
    if (!job->wants_chains)
        id_table_free(&dump->index);
    ok = ok && compute_dominators(&graph);
    free(graph.ancestor);
    free(graph.semi);
    free(graph.edges);
    *tree = (struct dominator_tree){graph.object, graph.first_edge};
    return ok;
}
