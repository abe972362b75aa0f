#include "profile/samples.h"

static struct sample *slot_at(struct samples *samples, size_t slot) {
    if (slot >= samples->count) {
        size_t count = 2 * slot + 1;
        samples->slots = memory_resize(samples->slots, count, sizeof *samples->slots);
        memset(samples->slots + samples->count, 0,
               (count - samples->count) * sizeof *samples->slots);
        samples->count = count;
    }
    return &samples->slots[slot];
}

const struct sample *samples_take_birth(struct samples *samples, struct findings *findings,
                                        struct payload *payload) {
    struct wire_sample record;
    struct stack stack;
    if (!payload_take(payload, &record, sizeof record) || !record.size || !record.interval ||
        record.slot >= WIRE_SLOTS ||
        !symbols_take_stack(&findings->symbols, payload, record.frames, &stack))
        return NULL;
    const char *signature = payload_text(payload);
    struct sample *sample = slot_at(samples, record.slot);
    if (!signature || sample->class)
        return NULL;
    sample->class = symbols_class(&findings->symbols, signature);
    sample->site =
        findings->sites.table ? sites_row(&findings->sites, sample->class, &stack) : NULL;
    /* One over its chance of being sampled, which for a big array is nearly 1. */
    sample->objects = -1 / expm1(-(double)record.size / record.interval);
    sample->bytes = sample->objects * (double)record.size;
    sample->epoch = record.epoch;
    findings->samples++;
    return sample;
}

bool samples_take_death(struct samples *samples, struct payload *payload, struct sample *dead) {
    uint32_t slot;
    if (!payload_take(payload, &slot, sizeof slot) || slot >= samples->count ||
        !samples->slots[slot].class)
        return false;
    *dead = samples->slots[slot];
    samples->slots[slot].class = NULL;
    return true;
}
