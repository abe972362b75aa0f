#include "record/clock.h"

#include "common/shm/segment.h"
#include "host/procfs.h"
#include "record/log.h"
#include "source/csv/folder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    MIN_STEP_MS = 1000,
    /* Each period has its own files, so a clock that keeps jumping must not start one each time. */
    MAX_PERIODS_PER_HOUR = 20,
    MAX_READ_MS = 50,
    SAVE_INTERVAL_MS = 60000,
    /* After a suspend even the boot clock depends on the hardware clock, which may be wrong. */
    MAX_TRUSTED_GAP_MS = 24 * 3600000
};

static struct period *current_period(const struct clock *clock) {
    return &clock->steps.periods[clock->steps.count - 1];
}

double clock_now(const struct clock *clock) {
    return current_period(clock)->to;
}

static double boot_clock(void) {
    return floor((double)vmci_clock_ns(CLOCK_BOOTTIME) / 1e6);
}

/* Reads the wall clock, and returns the boot clock. It retries if it was preempted between the two,
 * because that would look like a step. */
static double read_clocks(struct clock *clock) {
    for (int tries = 10;; tries--) {
        double before = boot_clock();
        clock->wall_time = time_now_ms();
        if (boot_clock() - before < MAX_READ_MS || tries == 0)
            return before;
    }
}

static double step_threshold(const struct clock_steps *steps) {
    if (steps->count < MAX_PERIODS_PER_HOUR)
        return MIN_STEP_MS;
    const struct period *earlier = &steps->periods[steps->count - MAX_PERIODS_PER_HOUR];
    return steps->steady_time - (earlier->from - earlier->offset) < HOUR_MS ? HOUR_MS : MIN_STEP_MS;
}

/* Returns how far the wall clock is from where the current period expects it. */
static double pending_step(const struct clock *clock) {
    return clock->wall_time - clock->steps.steady_time - current_period(clock)->offset;
}

double clock_advance(struct clock *clock) {
    struct clock_steps *steps = &clock->steps;
    double boot_time = read_clocks(clock), elapsed = boot_time - steps->boot_time;
    steps->boot_time = boot_time;
    if (elapsed > 0 && elapsed <= MAX_TRUSTED_GAP_MS)
        steps->steady_time += elapsed;
    double step = pending_step(clock);
    if (fabs(step) >= step_threshold(steps))
        return step;
    current_period(clock)->to = fmax(current_period(clock)->to, clock->wall_time);
    return 0;
}

static void drop_periods_without_files(struct clock *clock) {
    struct clock_steps *steps = &clock->steps;
    struct vector files = {0};
    double oldest = folder_list(clock->folder, steps, &files) ? INFINITY : -INFINITY;
    for (size_t i = 0; i < files.count; i++)
        oldest = fmin(oldest, ((const struct folder_file *)files.items[i])->hour);
    vector_free_items(&files);
    size_t kept = 0;
    for (size_t i = 0; i < steps->count; i++)
        if (steps->periods[i].to >= oldest)
            steps->periods[kept++] = steps->periods[i];
    steps->count = kept;
}

static void add_period(struct clock *clock) {
    double now = clock->wall_time;
    drop_periods_without_files(clock);
    steps_add(&clock->steps, (struct period){now, now, now - clock->steps.steady_time});
    clock->is_saved = false;
}

void clock_start_period(struct clock *clock) {
    double step = pending_step(clock);
    if (fabs(step) >= MIN_STEP_MS)
        log_message(
            LOG_WARNING,
            "the clock is %s %s the time that is known to have passed; retention counts only "
            "that time",
            unit_for_people(UNIT_S, fabs(step) / 1000).text, step > 0 ? "ahead of" : "behind");
    add_period(clock);
}

/* No clock measures the time before a reboot, or before a recording had a list of steps. The wall
 * clock is then expected to be ahead, so that is no sign of a step. */
static void start_period_after_gap(struct clock *clock) {
    double gap = pending_step(clock);
    if (gap < MIN_STEP_MS) {
        clock_start_period(clock);
        return;
    }
    log_message(LOG_INFO,
                "resuming after a reboot or a break in recording; retention does not count %s of "
                "it, which only the wall clock shows",
                unit_for_people(UNIT_S, gap / 1000).text);
    add_period(clock);
}

static double modification_time(const char *path) {
    struct statx status;
    return statx(AT_FDCWD, path, 0, STATX_MTIME, &status) == 0
               ? (double)status.stx_mtime.tv_sec * 1000
               : NAN;
}

/* Without a list of steps, time is known to have passed only up to when the newest file was
 * written. The files' names give that time to within an hour. */
static void start_steps_from_files(struct clock *clock) {
    struct clock_steps *steps = &clock->steps;
    struct vector files = {0};
    steps->boot_time = read_clocks(clock);
    double now = clock->wall_time, known = NAN, last_hour = NAN;
    folder_list(clock->folder, steps, &files);
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        last_hour = fmax(last_hour, file->hour);
        if (file->hour <= now)
            known = fmax(known, fmax(file->hour, modification_time(file->path)));
    }
    vector_free_items(&files);
    steps->steady_time = known < now - HOUR_MS ? known : now;
    steps_add(steps, (struct period){0, steps->steady_time, 0});
    if (steps->steady_time < now || last_hour > now + HOUR_MS) {
        current_period(clock)->to = fmax(current_period(clock)->to, last_hour);
        start_period_after_gap(clock);
    }
}

/* Time that the host spent awake has certainly passed, however long the recorder was stopped.
 * /proc/uptime must agree, because libfaketime and the like can shift this process's clocks. */
static void add_time_awake(struct clock_steps *steps) {
    double awake =
        fmin((double)vmci_clock_ns(CLOCK_MONOTONIC) / 1e6, procfs_host_uptime_s() * 1000);
    double passed = fmax(0, floor(awake) - steps->boot_time);
    steps->boot_time += passed;
    steps->steady_time += passed;
}

void clock_open(struct clock *clock, const char *folder) {
    struct clock_steps *steps = &clock->steps;
    char boot_id[sizeof steps->boot_id] = "";
    snprintf(boot_id, sizeof boot_id, "%.*s", (int)strcspn(procfs_boot_id(), " \n"),
             procfs_boot_id());
    *clock = (struct clock){.folder = folder};
    clock->is_saved = folder_load_steps(folder, steps);
    bool has_rebooted = clock->is_saved && strcmp(boot_id, steps->boot_id) != 0;
    if (!clock->is_saved)
        start_steps_from_files(clock);
    if (has_rebooted)
        steps->boot_time = *boot_id ? 0 : boot_clock();
    strcpy(steps->boot_id, *boot_id ? boot_id : "unknown");
    add_time_awake(steps);
    if (clock_advance(clock) != 0)
        (has_rebooted ? start_period_after_gap : clock_start_period)(clock);
    clock_save(clock);
}

/* Overwriting in place works even if the disk is full. */
static bool rewrite_first_line(const struct clock *clock) {
    char *path = xasprintf("%s/" CLOCK_FILE, clock->folder);
    FILE *file = folder_open(path, O_WRONLY, "w");
    free(path);
    if (file)
        steps_write_reading(&clock->steps, file);
    return file && fclose(file) == 0;
}

/* Returns 0 or an errno. */
static int replace_file(const struct clock *clock) {
    char *path = xasprintf("%s/" CLOCK_FILE, clock->folder);
    char *temporary = xasprintf("%s.new", path);
    unlink(temporary);
    FILE *file = folder_open(temporary, O_WRONLY | O_CREAT | O_EXCL, "w");
    int error = file ? 0 : errno;
    if (file) {
        steps_write(&clock->steps, file);
        if (fflush(file) != 0 || ferror(file) || fsync(fileno(file)) != 0 ||
            rename(temporary, path) != 0)
            error = errno;
        fclose(file);
        unlink(temporary);
    }
    free(temporary);
    free(path);
    return error;
}

int clock_save(struct clock *clock) {
    double now = clock_now(clock);
    /* Saving on minute boundaries makes the saved period cover each hour before that hour's first
     * file is created. */
    bool is_due = floor(now / SAVE_INTERVAL_MS) != floor(clock->saved_time / SAVE_INTERVAL_MS);
    clock->saved_time = now;
    if (clock->is_saved && is_due)
        clock->is_saved = rewrite_first_line(clock);
    int error = clock->is_saved ? 0 : replace_file(clock);
    clock->is_saved = !error;
    return error;
}

void clock_close(struct clock *clock) {
    clock->saved_time = NAN;
    clock_save(clock);
    steps_free(&clock->steps);
}

double clock_boot_time(const struct clock *clock) {
    return clock->steps.steady_time - clock->steps.boot_time;
}

bool clock_has_stepped_since_boot(const struct clock *clock) {
    const struct period *period = current_period(clock);
    return clock->steps.count > 1 &&
           period[-1].to - period[-1].offset > clock_boot_time(clock) + MIN_STEP_MS;
}
