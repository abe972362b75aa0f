/* HotSpot's log, parsed and joined into cycles. The first byte is a digit that indexes `kinds`, and
 * the second has the `setting` bits. A pause whose line starts with ! is seen by JVMTI alone, and
 * one with ? by the log alone. */
#include "common/hotspot/gclog_joiner.h"
#include "fuzz.h"

#include <stdlib.h>
#include <string.h>

enum setting {
    GENERATIONAL = 1,
    HAS_JVMTI = 2,
    ATTACHED_LATE = 4,
    QUEUE_LENGTH = 8
};

static const enum collector_kind kinds[] = {
    COLLECTOR_OTHER, COLLECTOR_SERIAL, COLLECTOR_PARALLEL,  COLLECTOR_CMS,
    COLLECTOR_G1,    COLLECTOR_Z,      COLLECTOR_SHENANDOAH};
static struct pause queue[QUEUE_LENGTH];
static size_t pushed, popped, whole_pauses_published;

static const struct pause *peek_pause(void) {
    return popped < pushed ? &queue[popped % QUEUE_LENGTH] : NULL;
}

static void pop_pause(void) {
    REQUIRE(popped++ < pushed);
}

static void count_lost(void *context, uint64_t cycles) {
    (void)context;
    REQUIRE(cycles > 0);
}

static bool count_classes(uint64_t *loaded, uint64_t *unloaded) {
    *loaded = 1000;
    *unloaded = pushed;
    return true;
}

static void check_cycle(void *context, const struct vmc_cycle *cycle, const uint64_t *pause_ns,
                        size_t pauses) {
    (void)context;
    REQUIRE(cycle->size == sizeof *cycle && cycle->type < CYCLE_TYPES);
    REQUIRE(memchr(cycle->cause, '\0', sizeof cycle->cause) &&
            pauses <= CONCURRENT_CYCLE_MAX_PAUSES);
    REQUIRE(pause_ns || !pauses);
    whole_pauses_published += cycle->type != VMC_TYPE_CONCURRENT;
}

static void observe_pause(const struct vmc_cycle *logged) {
    if (pushed - popped == QUEUE_LENGTH)
        return;
    struct pause *pause = &queue[pushed++ % QUEUE_LENGTH];
    *pause = (struct pause){.whole = *logged,
                            .counts.known = true,
                            .gc_ids = 1,
                            .in_concurrent_cycle = logged->type == VMC_TYPE_CONCURRENT};
    pause->counts.pauses[logged->type == VMC_TYPE_FULL ? PAUSE_FULL : PAUSE_YOUNG] =
        !pause->in_concurrent_cycle;
}

/* The joiner drops a pause whose id it has published already. */
static bool is_new_whole_pause(const struct log_event *event, uint64_t *next_id) {
    if (event->kind != LOG_PAUSE && event->kind != LOG_PROGRESS)
        return false;
    uint64_t id =
        (event->kind == LOG_PAUSE ? &event->cycle : &event->progress.update)->value[VMC_GC_ID];
    if (id < *next_id)
        return false;
    *next_id = id + (id < UINT64_MAX);
    return id < UINT64_MAX && event->kind == LOG_PAUSE && event->cycle.type != VMC_TYPE_CONCURRENT;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static struct joiner joiner;
    if (size < 2)
        return 0;
    unsigned settings = data[1];
    struct log_parser parser = {.collector =
                                    *collector_of_kind(kinds[data[0] % 8 % COUNT_OF(kinds)])};
    parser.collector.generational = settings & GENERATIONAL;
    pushed = popped = whole_pauses_published = 0;
    joiner_init(&joiner,
                &(struct joiner_config){.peek_pause = peek_pause,
                                        .pop_pause = pop_pause,
                                        .count_classes = count_classes,
                                        .emit = check_cycle,
                                        .count_lost = count_lost,
                                        .collector = parser.collector,
                                        .marking_pauses = 2,
                                        .first_id = settings & ATTACHED_LATE ? UINT64_MAX : 0});
    size_t whole_pauses_logged = 0;
    uint64_t next_id = 0;
    char *text = fuzz_text(data, size), *rest = text + 2;
    for (const char *marked; (marked = strsep(&rest, "\n"));) {
        /* In a block of its own, so that ASan sees a read past its end. */
        char *line = xstrdup(marked + (*marked == '!' || *marked == '?'));
        struct log_event event;
        if (log_parser_read_line(&parser, line, &event)) {
            if (event.kind == LOG_PAUSE && settings & HAS_JVMTI && *marked != '?')
                observe_pause(&event.cycle);
            if (*marked != '!') {
                whole_pauses_logged += is_new_whole_pause(&event, &next_id);
                joiner_add_event(&joiner, &event);
            }
        }
        REQUIRE(joiner.pending_count <= JOINER_MAX_PENDING);
        free(line);
    }
    joiner_flush(&joiner);
    REQUIRE(joiner.pending_count == 0);
    for (size_t i = 0; i < COUNT_OF(joiner.cycles); i++)
        REQUIRE(!joiner.cycles[i].is_open || joiner.cycles[i].pauses == 0);
    REQUIRE(settings & HAS_JVMTI || whole_pauses_published >= whole_pauses_logged);
    free(text);
    return 0;
}
