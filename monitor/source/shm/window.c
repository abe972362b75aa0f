#include "source/shm/window.h"

#include "common/shm/measures.h"
#include "source/records.h"

#include <sys/param.h>

enum {
    MAX_STEPS = 3
};

/* Moves `*start` to the first record whose leading word, a time, is at least `time_ns`, or else to
 * the head. It mostly moves by one or not at all, so the search steps before it bisects: each
 * record that it reads is a cache miss. */
static uint64_t first_from(const struct vmc_ring *ring, uint64_t head, uint64_t time_ns,
                           uint64_t *start) {
    uint64_t low = vmc_ring_oldest(ring, head), high = head, found_ns;
    for (int step = 0; low < high; step++) {
        uint64_t at = step >= MAX_STEPS ? low + (high - low) / 2 : MAX(low, MIN(*start, high - 1));
        if (vmc_ring_read(ring, at, &found_ns, sizeof found_ns) && found_ns >= time_ns)
            high = at;
        else
            low = at + 1;
    }
    return *start = low;
}

static void prefetch_record(const struct object *object, enum vmc_vm_part part, uint64_t index) {
    if (object->rings[part].capacity)
        __builtin_prefetch(vmc_ring_slot(&object->rings[part], index));
}

void window_prefetch(const struct object *object, const struct window_starts *starts) {
    prefetch_record(object, VMC_PART_MARKS, starts->mark - 1);
    prefetch_record(object, VMC_PART_MARKS, starts->mark);
    prefetch_record(object, VMC_PART_ALLOCATION, starts->allocation);
    prefetch_record(object, VMC_PART_USAGE, starts->usage);
}

struct window window_ending_at(const struct object *object, uint64_t end_ns,
                               struct window_starts *starts) {
    uint64_t opened_ns = object->header.opened_ns, length_ns = VMC_WINDOW_S * VMC_NS_PER_S;
    struct window window = {
        .start_ns = opened_ns, .end_ns = end_ns > opened_ns ? end_ns : opened_ns, .starts = starts};
    window.is_whole_life = window.end_ns - opened_ns <= length_ns;
    if (window.is_whole_life)
        return window;
    /* Marks are exact only at whole seconds. */
    window.start_ns = ((end_ns - length_ns) / VMC_NS_PER_S + 1) * VMC_NS_PER_S;
    const struct vmc_ring *marks = &object->rings[VMC_PART_MARKS];
    uint64_t head = vmc_ring_head(marks),
             first = first_from(marks, head, window.start_ns, &starts->mark);
    window.has_mark = first < head && vmc_ring_read(marks, first, &window.mark, sizeof window.mark);
    return window;
}

static double length_ns(const struct window *window) {
    return window->end_ns > window->start_ns ? (double)(window->end_ns - window->start_ns) : NAN;
}

static double paused_ns(const struct window *window, double finished_ns, uint64_t since_ns) {
    /* A pause is counted when it ends, so trim one that began before the window. */
    if (window->has_mark && window->mark.pause_start_ns < window->start_ns)
        finished_ns -= (double)(window->start_ns - window->mark.pause_start_ns);
    if (since_ns && since_ns < window->end_ns)
        finished_ns +=
            (double)(window->end_ns - (since_ns > window->start_ns ? since_ns : window->start_ns));
    return finished_ns < 0 ? 0 : finished_ns > length_ns(window) ? length_ns(window) : finished_ns;
}

void window_fill_gc(const struct window *window, const struct vmc_totals *published,
                    const struct vmc_totals *totals, uint64_t pause_since_ns, struct vm *vm) {
    static const struct vmc_totals nothing;
    const struct vmc_totals *before = window->is_whole_life ? &nothing
                                      : window->has_mark    ? &window->mark.before
                                                            : published;
    double finished_ns = plausible(totals->pause_ns - before->pause_ns);
    vm->row.gc_time_pct = 100 * paused_ns(window, finished_ns, pause_since_ns) / length_ns(window);
    vm->row.promoted_bytes_per_s =
        (vm->row.promoted_bytes - plausible(before->promoted_bytes)) / length_ns(window) * 1e9;
    vm->activity.full_cycles = plausible(totals->full_cycles - before->full_cycles);
    vm->row.window_explicit_cycles = plausible(totals->explicit_cycles - before->explicit_cycles);
    vm->row.window_gc_major_faults = vm->row.gc_major_faults - plausible(before->major_faults);
}

/* Reads the time of a record, and the counter that is `offset` bytes into it. */
static bool read_counter(const struct vmc_ring *ring, uint64_t index, size_t offset,
                         struct vmc_sample *sample) {
    uint64_t words[sizeof(struct vmc_usage) / VMC_WORD];
    if (!vmc_ring_read(ring, index, words, offset + VMC_WORD))
        return false;
    *sample = (struct vmc_sample){words[0], words[offset / VMC_WORD]};
    return sample->value != VMC_UNKNOWN;
}

static double rate_of(const struct window *window, const struct vmc_ring *ring, uint64_t *start,
                      size_t offset, double current) {
    uint64_t head = vmc_ring_head(ring), oldest = vmc_ring_oldest(ring, head);
    uint64_t index = first_from(ring, head, window->start_ns, start);
    struct vmc_sample base;
    /* Use the last sample before the window if the ring still has one, else the first inside it. */
    index -= index > oldest;
    while (index < head && !read_counter(ring, index, offset, &base))
        index++;
    if (index >= head)
        return NAN;
    if (base.time_ns >= window->end_ns)
        return NAN;
    double gained = current - plausible(base.value);
    /* CPython is sampled only when it collects, so the increase may be from before the window. */
    if (gained > 0 && base.time_ns + VMC_WINDOW_S / 4 * VMC_NS_PER_S < window->start_ns)
        return NAN;
    return (gained < 0 ? 0 : gained) / (double)(window->end_ns - base.time_ns) * 1e9;
}

double window_alloc_rate(const struct window *window, const struct object *object, double bytes) {
    return rate_of(window, &object->rings[VMC_PART_ALLOCATION], &window->starts->allocation,
                   offsetof(struct vmc_sample, value), bytes);
}

double window_cpu_rate(const struct window *window, const struct object *object, double cpu_ns) {
    return rate_of(window, &object->rings[VMC_PART_USAGE], &window->starts->usage,
                   offsetof(struct vmc_sample, value), cpu_ns);
}

double window_other_stopped_pct(const struct window *window, const struct object *object,
                                const struct vmc_gauges *gauges) {
    double stopped_ns = plausible(vmci_other_stopped_ns(gauges));
    if (isnan(stopped_ns))
        return NAN;
    /* The totals count from the VM's start, so one that was watched from then needs no sample. */
    uint64_t age_ns = window->end_ns - object->header.start_ns;
    if (age_ns <= VMC_WINDOW_S * VMC_NS_PER_S &&
        object->header.opened_ns - object->header.start_ns < VMC_NS_PER_S)
        return 100 * stopped_ns / length_ns(window);
    return 100 / 1e9 *
           rate_of(window, &object->rings[VMC_PART_USAGE], &window->starts->usage,
                   offsetof(struct vmc_usage, other_stopped_ns), stopped_ns);
}
