#include "source/shm/signals.h"

#include "common/shm/series_slots.h"
#include "model/runtimes.h"
#include "source/records.h"
#include "source/rss.h"

/* Returns the note's text, or NULL if there is no such note. */
static const char *read_note(const struct object *object, enum vmc_note_kind kind,
                             struct vmc_note *note, struct vm *vm) {
    const struct vmc_ring *ring = &object->rings[VMC_PART_NOTES + kind];
    if (!vmc_ring_head(ring) || !vmc_ring_read_latest(ring, note, sizeof *note) || !*note->text)
        return NULL;
    return texts_intern(&vm->texts, note->text, sizeof note->text);
}

static void fill_notes(const struct object *object, struct vm *vm) {
    struct vm_events *events = &vm->events;
    struct vmc_note note;
    events->crash_log = read_note(object, VMC_NOTE_CRASH_LOG, &note, vm);
    events->running_operation = read_note(object, VMC_NOTE_RUNNING_OPERATION, &note, vm);
    if (events->running_operation)
        events->running_operation_time = records_time(object->status, note.time_ns);
    bool has_operation = read_note(object, VMC_NOTE_OPERATION, &note, vm);
    records_fill_operation(vm, has_operation ? &note : NULL, object->status);
}

/* The kernel's word, where a reader has it, is better than the VM's intention. */
static void fill_exit(uint64_t ending, struct vm_row *row) {
    uint8_t number = (uint8_t)ending;
    if (!isnan(row->exit_status))
        return;
    if (ending - number == VMC_ENDED_WITH_STATUS) {
        row->exit_status = number;
    } else if (ending - number == VMC_ENDED_BY_SIGNAL && number < 128) {
        row->exit_signal = number;
        row->exit_status = 128 + number;
    }
}

void signals_fill_events(const struct object *object, bool has_ended, struct vm *vm) {
    records_fill_shortages(vm, object->status);
    fill_notes(object, vm);
    if (has_ended)
        fill_exit(object->status->ending, &vm->row);
}

bool signals_has_series(const struct object *object) {
    return object->rings[VMC_PART_SERIES].capacity;
}

/* A VM knows only the kernel's count, which has each page once for each mapping of it. */
static bool overstates_rss(const struct vm_row *row) {
    return runtime_find(row->runtime)->is_jvm && rss_may_map_heap_thrice(row);
}

double signals_peak_rss_bytes(const struct object *object, const struct vm_row *row) {
    if (!signals_has_series(object))
        return NAN;
    uint64_t bytes = object->rings[VMC_PART_SERIES].head[VMC_SERIES_PEAK_RSS];
    return bytes && !overstates_rss(row) ? plausible(bytes) : NAN;
}

struct fetch {
    const struct object *object;
    struct vmc_series_sample *samples;
    size_t count;
};

static void read_series(void *context) {
    struct fetch *fetch = context;
    fetch->count = vmci_series_read_slots(&fetch->object->rings[VMC_PART_SERIES], fetch->samples);
}

size_t signals_fetch_series(const struct object *object, const struct vm_row *row,
                            struct vmc_series_sample *samples) {
    struct fetch fetch = {object, samples, 0};
    if (!object_read_protected(object, read_series, &fetch))
        return 0;
    bool hides_rss = overstates_rss(row);
    size_t count = 0;
    for (size_t i = 0; i < fetch.count; i++) {
        struct vmc_series_sample *sample = &samples[i];
        sample->time_ns -= object->header.start_ns;
        /* A sample from after the row waits for the next one. */
        if ((double)sample->time_ns / 1e9 > row->uptime_s)
            continue;
        for (int value = 0; value < SERIES_VALUES; value++)
            if (!(sample->value[value] >= 0 && sample->value[value] < 0x1p62f))
                sample->value[value] = NAN;
        if (hides_rss)
            sample->value[SERIES_RSS_BYTES] = NAN;
        if (count && sample->time_ns <= samples[count - 1].time_ns)
            continue;
        if (count++ != i)
            samples[count - 1] = *sample;
    }
    return count;
}
