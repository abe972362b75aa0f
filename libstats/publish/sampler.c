#include "sampler.h"

#include "common/os/process.h"
#include "common/shm/measures.h"
#include "common/shm/plausible.h"

#include <unistd.h>

enum {
    /* A young VM is sampled each second, and later every other second. */
    YOUNG_S = 120,
    /* The kernel counts a process's threads as links to this folder, beside those of any folder. */
    FOLDER_LINKS = 2
};

void vmci_sampler_init(struct vmci_sampler *sampler, const struct rusage *used) {
    for (int i = 0; i < SERIES_VALUES; i++)
        sampler->latest[i] = NAN;
    sampler->least_after_gc = sampler->least_after_old_gc = VMC_UNKNOWN;
    sampler->most_after_gc = sampler->most_after_old_gc = sampler->most_humongous = VMC_UNKNOWN;
    sampler->inherited_max_rss_kb = used->ru_maxrss;
}

/* Only the sampler's exchange can make this try again. Relaxed: the word stands alone. */
static void move_bound(_Atomic uint64_t *bound, uint64_t bytes, bool is_upper) {
    uint64_t seen = atomic_load_explicit(bound, memory_order_relaxed);
    while ((seen == VMC_UNKNOWN || (is_upper ? bytes > seen : bytes < seen)) &&
           !atomic_compare_exchange_weak_explicit(bound, &seen, bytes, memory_order_relaxed,
                                                  memory_order_relaxed))
        continue;
}

void vmci_sampler_note_cycle(struct vmci_sampler *sampler, const struct vmc_cycle *cycle,
                             const struct vmc_live *live, bool was_old_collection) {
    if (VMC_KNOWS(cycle, VMC_HEAP_AFTER_BYTES)) {
        move_bound(&sampler->least_after_gc, live->after_gc_bytes, false);
        move_bound(&sampler->most_after_gc, live->after_gc_bytes, true);
    }
    if (VMC_KNOWS(cycle, VMC_HUMONGOUS_BYTES))
        move_bound(&sampler->most_humongous, cycle->value[VMC_HUMONGOUS_BYTES], true);
    if (was_old_collection) {
        move_bound(&sampler->least_after_old_gc, live->after_old_gc_bytes, false);
        move_bound(&sampler->most_after_old_gc, live->after_old_gc_bytes, true);
    }
}

static double take_bound(_Atomic uint64_t *bound) {
    return plausible(atomic_exchange_explicit(bound, VMC_UNKNOWN, memory_order_relaxed));
}

/* Skips a number and the space after it. This does without strtoull, which signal handlers must not
 * call. */
static uint64_t take_number(const char **text) {
    uint64_t number = 0;
    for (; **text >= '0' && **text <= '9'; ++*text)
        number = number * 10 + (uint64_t)(**text - '0');
    *text += **text == ' ';
    return number;
}

/* /proc/self/stat has these too, but the kernel visits every thread to write it. */
static void measure_process(double *values) {
    char statm[160];
    double resident = NAN, shared = NAN;
    if (vmci_read_text("/proc/self/statm", statm, sizeof statm)) {
        const char *text = statm;
        take_number(&text);
        resident = (double)take_number(&text) * getpagesize();
        shared = (double)take_number(&text) * getpagesize();
    }
    /* Once the main thread has exited, the kernel reports zeros. */
    values[SERIES_RSS_BYTES] = resident > 0 ? resident : NAN;
    values[SERIES_ANON_RSS_BYTES] = values[SERIES_ANON_RSS_PEAK_BYTES] =
        values[SERIES_RSS_BYTES] - shared;
    struct stat tasks;
    bool has_threads = stat("/proc/self/task", &tasks) == 0 && tasks.st_nlink > FOLDER_LINKS;
    values[SERIES_THREADS] = values[SERIES_THREADS_PEAK] =
        has_threads ? (double)(tasks.st_nlink - FOLDER_LINKS) : NAN;
}

/* The kernel's own peak also catches what happens between samples. But it survives exec, so it is
 * this program's only once it has risen. */
static void publish_peak_rss(struct vmci_sampler *sampler, const struct vmc_ring *part,
                             const struct rusage *used) {
    uint64_t kernels_bytes = (uint64_t)used->ru_maxrss * 1024;
    if (used->ru_maxrss > sampler->inherited_max_rss_kb && kernels_bytes > sampler->peak_rss_bytes)
        sampler->peak_rss_bytes = kernels_bytes;
    if (sampler->latest[SERIES_RSS_BYTES] > (double)sampler->peak_rss_bytes)
        sampler->peak_rss_bytes = (uint64_t)sampler->latest[SERIES_RSS_BYTES];
    atomic_store_explicit(&part->head[VMC_SERIES_PEAK_RSS], sampler->peak_rss_bytes,
                          memory_order_relaxed);
}

/* The totals belong to the cycle writer, so this reads their published copy. The GCs from before an
 * attach are stored before the first gauges, and until then the counts may be far too low. */
static void measure_cycles(struct vmci_sampler *sampler, const struct vmci_heartbeat *beat) {
    struct vmc_totals totals;
    if (!(beat->header->flags & VMC_NO_CYCLES) &&
        vmc_ring_read_latest(&beat->rings[VMC_PART_TOTALS], &totals, sizeof totals) &&
        (beat->gauges->size || totals.cycles))
        vmci_measure_totals(&totals, beat->status, sampler->latest);
    sampler->latest[SERIES_AFTER_GC_BYTES] = take_bound(&sampler->least_after_gc);
    sampler->latest[SERIES_AFTER_GC_PEAK_BYTES] = take_bound(&sampler->most_after_gc);
    sampler->latest[SERIES_AFTER_OLD_GC_BYTES] = take_bound(&sampler->least_after_old_gc);
    sampler->latest[SERIES_AFTER_OLD_GC_PEAK_BYTES] = take_bound(&sampler->most_after_old_gc);
}

void vmci_sampler_store(struct vmci_sampler *sampler, struct vmc_ring *part, uint64_t now_ns) {
    struct vmc_series_sample sample = {.time_ns = now_ns};
    for (size_t i = 0; i < sizeof sample.value / sizeof *sample.value; i++)
        sample.value[i] = i < SERIES_VALUES ? (float)sampler->latest[i] : NAN;
    size_t slot = sampler->count;
    if (sampler->count == part->capacity) {
        size_t victim = vmci_series_victim(sampler->times_ns, sampler->count);
        size_t after = --sampler->count - victim;
        slot = sampler->slots[victim];
        vmci_series_merge_slots(part, sampler->slots[victim + 1], slot);
        memmove(&sampler->times_ns[victim], &sampler->times_ns[victim + 1], after * VMC_WORD);
        memmove(&sampler->slots[victim], &sampler->slots[victim + 1], after);
    }
    vmci_series_write_slot(part, slot, &sample);
    sampler->times_ns[sampler->count] = now_ns;
    sampler->slots[sampler->count++] = (uint8_t)slot;
}

void vmci_sampler_tick(struct vmci_sampler *sampler, const struct vmci_heartbeat *beat) {
    const struct rusage *used = beat->used;
    uint64_t now_ns = beat->now_ns;
    struct vmc_ring *part = &beat->rings[VMC_PART_SERIES];
    if (now_ns < sampler->next_ns && !beat->is_final)
        return;
    uint64_t step_s = now_ns - beat->header->opened_ns < YOUNG_S * VMC_NS_PER_S ? 1 : 2;
    sampler->next_ns = (now_ns / VMC_NS_PER_S + step_s) * VMC_NS_PER_S;
    measure_cycles(sampler, beat);
    vmci_measure_gauges(beat->gauges, sampler->latest);
    double humongous = take_bound(&sampler->most_humongous);
    if (!isnan(humongous))
        sampler->latest[SERIES_HUMONGOUS_BYTES] = humongous;
    /* Only a process's main VM is shown with the process's figures. */
    if (!beat->header->isolate) {
        measure_process(sampler->latest);
        sampler->latest[SERIES_CPU_US] = (double)vmci_usage_cpu_ns(used) / 1000;
        sampler->latest[SERIES_MAJOR_FAULTS] = (double)used->ru_majflt;
        publish_peak_rss(sampler, part, used);
    }
    vmci_sampler_store(sampler, part, now_ns);
}
