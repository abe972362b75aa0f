#include "source/cpu_pressure.h"

#include "common/shm/layout.h"
#include "host/procfs.h"
#include "model/findings.h"

enum {
    SCHEDULE_REFRESH_S = 10,
    /* Each thread costs a file, so an idle process is not read, and a large one only in part. The
     * collector's threads are among the oldest. */
    MAX_THREADS = 256,
    BUSY_PCT = 1,
    NOTABLE_PAUSE_US = 100000
};

/* The start moves on in steps of half a window. */
static void note(struct recent_share *share, double part, double whole) {
    struct share_reading now = {vmc_now(), part, whole};
    /* A thread that ends takes its totals along, and a process can move to another cgroup. */
    if (!(part >= share->latest.part && whole >= share->latest.whole))
        *share = (struct recent_share){0};
    if (now.time_ns - share->next_start.time_ns >= VMC_WINDOW_S * VMC_NS_PER_S / 2) {
        share->start = share->next_start;
        share->next_start = now;
    }
    share->latest = now;
}

static double pct_of(const struct recent_share *share) {
    double whole = share->latest.whole - share->start.whole;
    if (!share->latest.time_ns)
        return NAN;
    return whole == 0 ? 0 : 100 * (share->latest.part - share->start.part) / whole;
}

void cpu_pressure_note_cgroup(struct cpu_pressure *pressure, const struct cgroup_cpu *cpu) {
    pressure->quota_pct = cpu->quota_pct;
    pressure->throttled_us = cpu->throttled_us;
    note(&pressure->throttled, cpu->throttled_periods, cpu->periods);
}

void cpu_pressure_start_at(struct cpu_pressure *pressure, double throttled_periods,
                           double periods) {
    const struct share_reading *latest = &pressure->throttled.latest;
    double throttled_since = latest->part - throttled_periods;
    if (throttled_since >= 0 && throttled_since <= latest->whole - periods)
        pressure->throttled.start = (struct share_reading){0, throttled_periods, periods};
}

void cpu_pressure_fill(struct cpu_pressure *pressure, pid_t pid, struct vm_row *row) {
    struct recent_share *waited = &pressure->waited;
    bool is_busy = row->cpu_pct >= BUSY_PCT || row->gc_time_pct >= BUSY_PCT ||
                   fmax(row->pause_max_us, row->pause_running_us) >= NOTABLE_PAUSE_US;
    if (!is_busy) {
        *waited = (struct recent_share){0};
    } else if (vmc_now() - waited->latest.time_ns >= SCHEDULE_REFRESH_S * VMC_NS_PER_S) {
        struct procfs_schedule schedule = procfs_read_schedule(pid, MAX_THREADS);
        note(waited, schedule.wait_us, schedule.wait_us + schedule.run_us);
    }
    row->cpu_quota_pct = pressure->quota_pct;
    row->cpu_throttled_us = pressure->throttled_us;
    row->cpu_throttled_pct = pct_of(&pressure->throttled);
    row->cpu_wait_pct = pct_of(waited);
    row->cpu_wait_us = is_busy && row->threads <= MAX_THREADS ? waited->latest.part : NAN;
}

void cpu_pressure_clear(struct vm *vm) {
    struct vm_row *row = &vm->row;
    row->cpu_throttled_us = row->cpu_wait_pct = row->cpu_wait_us = NAN;
    if (!(row->cpu_throttled_pct > 0 && finding_find(&vm->findings, "cpu-starved")))
        row->cpu_quota_pct = row->cpu_throttled_pct = NAN;
}
