/* A heap dump must yield classes, chains and diffs that add up, or an error with an offset. A
 * gzipped copy must yield the same, and concurrent writes must do no harm. tests/support/hprof.py
 * writes the seeds. */
#include "fuzz.h"
#include "heap/heap.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum {
    VARIANTS = 8,
    GZIP_WINDOW = 16 + 9,
    INSTANCES_OPENED = 2
};

struct totals {
    double classes, instances, shallow_bytes, retained_bytes;
};

static void check_row(const struct heap_chain_row *row) {
    const struct vector *children = heap_chain_children(row);
    double instances = 0, bytes = 0;
    REQUIRE(fuzz_is_message(row->chain));
    for (size_t i = 0; i < children->count; i++) {
        const struct heap_chain_row *child = children->items[i];
        instances += child->instances;
        bytes += child->shallow_bytes;
        if (row->level != HEAP_SHAPE || i < INSTANCES_OPENED)
            check_row(child);
    }
    REQUIRE(row->level > HEAP_SHAPE ||
            (instances == row->instances && bytes == row->shallow_bytes));
    REQUIRE(row->level != HEAP_INSTANCE || children->count);
}

static struct totals check_heap(const struct heap *heap) {
    const struct vector *classes = heap_classes(heap), *chains = heap_chains(heap);
    struct totals totals = {.classes = (double)classes->count};
    double instances = 0, bytes = 0;
    for (size_t i = 0; i < chains->count; i++) {
        const struct heap_chain_row *row = chains->items[i];
        check_row(row);
        instances += row->instances;
        bytes += row->shallow_bytes;
    }
    for (size_t i = 0; i < classes->count; i++) {
        const struct heap_class_row *row = classes->items[i];
        REQUIRE(row->shallow_bytes <= row->retained_bytes && row->retained_bytes <= bytes);
        REQUIRE(fuzz_is_text(row->class, "") && fuzz_is_message(row->loader));
        totals.instances += row->instances;
        totals.shallow_bytes += row->shallow_bytes;
        totals.retained_bytes += row->retained_bytes;
    }
    for (size_t i = 0; i < heap_suspects(heap)->rows.count; i++) {
        const struct heap_suspect_row *row = heap_suspects(heap)->rows.items[i];
        REQUIRE(row->instances > 0 && row->retained_bytes <= bytes);
        REQUIRE(fuzz_is_text(row->holder, "") && fuzz_is_text(row->chain, ""));
    }
    REQUIRE(heap_chain_find_referrers(chains, &(struct heap_job){0}));
    REQUIRE(classes->count == chains->count && totals.instances == instances &&
            totals.shallow_bytes == bytes);
    return totals;
}

/* Returns all zeros if the dump is refused. */
static struct totals analyse(const uint8_t *data, size_t size) {
    struct heap_job job = {.path = fuzz_file(data, size),
                           .wants_classes = true,
                           .wants_chains = true,
                           .wants_suspects = true};
    struct heap *heap = heap_analyse(&job);
    if (!heap) {
        REQUIRE(job.is_bad_input && strstr(job.error.cause, "at offset "));
        REQUIRE(fuzz_is_message(job.error.cause) && fuzz_is_message(job.error.fix));
        return (struct totals){0};
    }
    struct totals totals = check_heap(heap);
    REQUIRE(heap_check(heap, &job));
    heap_free(heap);
    return totals;
}

/* Mutated gzip data almost never passes the checksum, so the input is compressed here. */
static struct totals analyse_gzipped(const uint8_t *data, size_t size) {
    z_stream stream = {.next_in = (uint8_t *)data, .avail_in = (unsigned)size};
    REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, GZIP_WINDOW, 1, Z_DEFAULT_STRATEGY) == Z_OK);
    stream.avail_out = (unsigned)deflateBound(&stream, size);
    uint8_t *packed = stream.next_out = xcalloc(stream.avail_out, 1);
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    struct totals totals = analyse(packed, stream.total_out);
    deflateEnd(&stream);
    free(packed);
    return totals;
}

static void add_to_diff(struct heap_diff *diff, const char *path) {
    struct heap *heap =
        heap_analyse(&(struct heap_job){.path = path, .wants_classes = true, .diff = diff});
    REQUIRE(heap);
    heap_free(heap);
}

/* Frees the diff, and returns its number of rows. */
static size_t check_changes(struct heap_diff *diff, double shallow_bytes) {
    struct vector rows = {0};
    heap_diff_by_class(diff, &rows);
    double change = 0;
    for (size_t i = 0; i < rows.count; i++)
        change += ((const struct heap_diff_row *)rows.items[i])->shallow_bytes_change;
    REQUIRE(change == shallow_bytes);
    heap_diff_by_holder(diff, &rows);
    fuzz_print(&heap_diff_table, &rows);
    size_t count = rows.count;
    vector_free_items(&rows);
    heap_diff_free(diff);
    return count;
}

/* Everything is new beside an empty heap, and nothing beside the same one. */
static void check_diff(const char *path, double shallow_bytes) {
    struct heap_diff from_empty = {.is_after = true}, from_same = {0};
    add_to_diff(&from_empty, path);
    check_changes(&from_empty, shallow_bytes);
    add_to_diff(&from_same, path);
    from_same.is_after = true;
    add_to_diff(&from_same, path);
    REQUIRE(check_changes(&from_same, 0) == 0);
}

struct scribbler {
    int fd;
    size_t size;
    unsigned state;
};

static void scribble(void *context, const char *stage, double done) {
    (void)stage;
    (void)done;
    struct scribbler *scribbler = context;
    uint8_t byte = (uint8_t)rand_r(&scribbler->state);
    off_t at = (off_t)((size_t)rand_r(&scribbler->state) % scribbler->size);
    REQUIRE(pwrite(scribbler->fd, &byte, 1, at) == 1);
}

/* Whether the change is noticed depends on the clock, so the result is ignored. */
static void analyse_scribbled(const uint8_t *data, size_t size, unsigned seed) {
    const char *path = fuzz_file(data, size);
    struct scribbler scribbler = {open(path, O_WRONLY | O_CLOEXEC), size, seed};
    heap_free(heap_analyse(&(struct heap_job){.path = path,
                                              .wants_classes = true,
                                              .wants_chains = true,
                                              .wants_suspects = true,
                                              .on_progress = scribble,
                                              .context = &scribbler}));
    close(scribbler.fd);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct totals plain = analyse(data, size);
    unsigned choice = (unsigned)crc32(0, data, (unsigned)size);
    if (plain.classes && choice % VARIANTS == 1)
        analyse_scribbled(data, size, choice);
    if (plain.classes && choice % VARIANTS == 2)
        check_diff(fuzz_file(data, size), plain.shallow_bytes);
    if (!size || *data != 'J' || choice % VARIANTS)
        return 0;
    struct totals packed = analyse_gzipped(data, size);
    REQUIRE(packed.classes == plain.classes && packed.instances == plain.instances &&
            packed.shallow_bytes == plain.shallow_bytes &&
            packed.retained_bytes == plain.retained_bytes);
    return 0;
}
