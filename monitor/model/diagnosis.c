/* An unknown figure is NAN, which fails every comparison: it never raises anything. */
#include "model/diagnosis.h"

#include <stdarg.h>
#include <stdio.h>

enum {
    LONG_PAUSE_S = 1,
    VERY_LONG_PAUSE_S = 10,
    /* A cold start faults in a few pages of the collector's own code. */
    SWAPPING_FAULTS = 100,
    TIGHT_PCT = 75,
    FULL_PCT = 90,
    REPEATED = 3,
    BUSY_PCT = 10,
    THRASHING_PCT = 30,
    SHORTEST_WINDOW_S = 10
};

struct finding {
    enum level level;
    char text[72];
};

__attribute__((format(printf, 3, 4))) static bool found(struct finding *finding, enum level level,
                                                        const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(finding->text, sizeof finding->text, format, arguments);
    va_end(arguments);
    finding->level = level;
    return true;
}

static bool is_stopped(const struct vm *vm, struct finding *finding) {
    return is_word(vm->row.state, state_names[STATE_STOPPED]) &&
           found(finding, LEVEL_WARNING, "stopped by a signal");
}

static bool swaps(const struct vm *vm, struct finding *finding) {
    return vm->activity.gc_major_faults >= SWAPPING_FAULTS &&
           found(finding, LEVEL_CRITICAL, "major faults during GC: heap larger than memory allows");
}

static bool is_in_long_pause(const struct vm *vm, struct finding *finding) {
    double seconds = vm->activity.running_pause_s;
    return !vm_row_is_dead(&vm->row) && seconds >= LONG_PAUSE_S &&
           found(finding, seconds >= VERY_LONG_PAUSE_S ? LEVEL_CRITICAL : LEVEL_WARNING,
                 "in a GC pause for %s", unit_for_people(UNIT_S, seconds).text);
}

static double fill_pct(const struct vm_row *row) {
    double exact = is_word(row->live_basis, basis_names[BASIS_EXACT]) ? row->live_bytes : NAN;
    return fmax(row->old_after_gc_pct, 100 * exact / row->heap_max_bytes);
}

static bool leaks(const struct vm *vm, struct finding *finding) {
    double growth = live_growth(&vm->live, vm->row.heap_max_bytes, vm->row.last_seen);
    return growth > 0 &&
           found(finding, fill_pct(&vm->row) >= FULL_PCT ? LEVEL_CRITICAL : LEVEL_WARNING,
                 "may leak: +%s/min", unit_for_people(UNIT_BYTES, growth * 60).text);
}

static bool is_starved(const struct vm *vm, struct finding *finding) {
    double fill = fill_pct(&vm->row);
    double forced = vm->activity.full_cycles - vm->activity.explicit_cycles;
    bool struggles = forced >= REPEATED || vm->row.gc_time_pct >= BUSY_PCT;
    if (fill >= FULL_PCT)
        return found(finding, struggles ? LEVEL_CRITICAL : LEVEL_WARNING, "heap too small");
    return fill >= TIGHT_PCT && struggles && found(finding, LEVEL_WARNING, "heap too small");
}

static bool calls_system_gc(const struct vm *vm, struct finding *finding) {
    return vm->activity.explicit_cycles >= REPEATED &&
           found(finding, LEVEL_WARNING, "System.gc() calls: %.0f in %.0fs",
                 vm->activity.explicit_cycles, ceil(vm->row.window_s));
}

static bool pauses_much(const struct vm *vm, struct finding *finding) {
    double share = vm->row.gc_time_pct;
    return share >= BUSY_PCT && vm->row.window_s >= SHORTEST_WINDOW_S &&
           found(finding, share >= THRASHING_PCT ? LEVEL_CRITICAL : LEVEL_WARNING,
                 "paused %.0f%% of the time", share);
}

/* Causes come before symptoms: the first that holds gives the words, the worst the level. */
static struct finding examine(const struct vm *vm) {
    static bool (*const rules[])(const struct vm *, struct finding *) = {
        is_stopped, swaps, is_in_long_pause, leaks, is_starved, calls_system_gc, pauses_much};
    struct finding first = {LEVEL_OK, ""}, other;
    for (size_t i = 0; i < COUNT_OF(rules); i++) {
        if (!rules[i](vm, &other))
            continue;
        if (!*first.text)
            first = other;
        else if (other.level > first.level)
            first.level = other.level;
    }
    return first;
}

static const char *nothing_wrong(const struct vm *vm) {
    if (is_word(vm->row.state, state_names[STATE_DIED]))
        return isnan(vm->activity.running_pause_s) ? "killed or crashed" : "died in a GC pause";
    if (is_word(vm->row.state, state_names[STATE_EXITED]))
        return "exited";
    if (isnan(vm->row.cycles))
        return "its GCs are not visible";
    return vm->row.cycles == 0 ? "no GC yet" : "healthy";
}

void diagnose(struct vm *vm) {
    struct finding finding = examine(vm);
    if (!*finding.text)
        snprintf(vm->why, sizeof vm->why, "%s", nothing_wrong(vm));
    else if (vm_row_is_dead(&vm->row))
        snprintf(vm->why, sizeof vm->why, "%s: %s", vm->row.state, finding.text);
    else
        snprintf(vm->why, sizeof vm->why, "%s", finding.text);
    if (vm_row_is_dead(&vm->row))
        finding.level = is_word(vm->row.state, state_names[STATE_DIED]) ? LEVEL_WARNING : LEVEL_OK;
    vm->row.why = vm->why;
    vm->row.alarm = level_names[finding.level];
}
