#include "joiner_output.h"

bool joiner_has_emitted(const struct joiner *joiner, const struct vmc_cycle *record) {
    uint64_t id = record->value[VMC_GC_ID];
    return VMC_KNOWS(record, VMC_GC_ID) && joiner->done_ids[id % JOINER_REMEMBERED_IDS] == id + 1;
}

void joiner_mark_done(struct joiner *joiner, const struct vmc_cycle *record) {
    uint64_t id = record->value[VMC_GC_ID];
    if (VMC_KNOWS(record, VMC_GC_ID))
        joiner->done_ids[id % JOINER_REMEMBERED_IDS] = id + 1;
}

void joiner_count_lost(struct joiner *joiner, uint64_t cycles) {
    if (joiner->config.count_lost)
        joiner->config.count_lost(joiner->config.context, cycles);
}

void joiner_advance_to_id(struct joiner *joiner, uint64_t id) {
    if (joiner->in_gap && !joiner->pauses_cover_gaps && id > joiner->next_id) {
        joiner_count_lost(joiner, id - joiner->next_id);
        joiner->config.first_id = id;
    }
    joiner->in_gap = false;
    if (id >= joiner->next_id || joiner->next_id == PAUSE_UNKNOWN_ID)
        joiner->next_id = id + 1;
}

void joiner_emit(struct joiner *joiner, struct vmc_cycle *record, const uint64_t *pause_ns,
                 size_t pauses) {
    joiner_mark_done(joiner, record);
    VMC_COPY(record, VMC_HEAP_MAX_BYTES, &joiner->config.at_start, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(record, VMC_OLD_MAX_BYTES, &joiner->config.at_start, VMC_GAUGE_OLD_MAX_BYTES);
    joiner->config.emit(joiner->config.context, record, pause_ns, pauses);
}
