#include "analysis/plan.h"

#include "analysis/leak_trend.h"
#include "analysis/plan_ahead.h"
#include "analysis/sizing.h"
#include "model/services.h"

#include <stdlib.h>

enum {
    /* Where no state tells, a VM that was seen this long before its service's last has ended. */
    CURRENT_WITHIN_MS = 10 * 60 * 1000
};

const struct plan_options plan_defaults = {.min_span_s = 24 * 3600};

/* One VM of the service that is being planned. */
struct life {
    struct vm *vm;
    struct peaks peaks;
    bool is_current; /* it runs, or was among the last that did */
    enum verdict verdict;
    double least_heap_bytes; /* the next size to try if it was short of heap; else NAN */
};

struct planner {
    const struct fleet *fleet;
    struct plan_options options;
    struct vector *rows;
    struct vector leads; /* the VM that each new row was sized as */
    double host_free_bytes;

    /* The service that is being planned. */
    struct life *lives;
    size_t count;
    struct trends trends;
};

static void read_lives(struct planner *planner, const struct vector *vms) {
    double end_time = NAN;
    bool is_running = false;
    for (size_t i = 0; i < vms->count; i++) {
        const struct vm_row *row = vms->items[i];
        end_time = fmax(end_time, row->last_seen);
        is_running |= !vm_row_is_dead(row);
    }
    struct daily_peaks days;
    daily_peaks_init(&days, end_time);
    planner->count = vms->count;
    planner->lives = xreallocarray(planner->lives, vms->count, sizeof *planner->lives);
    for (size_t i = 0; i < vms->count; i++) {
        struct vm *vm = vms->items[i];
        struct timeline timeline = vm_timeline(planner->fleet, vm);
        bool is_recent = !(end_time - vm->row.last_seen > CURRENT_WITHIN_MS);
        bool is_known_alive = !vm_row_is_dead(&vm->row) && planner->fleet->source.is_live;
        planner->lives[i] = (struct life){
            .vm = vm,
            .peaks = peaks_of(vm, &timeline, planner->options.is_window),
            .is_current = is_known_alive || (is_running ? is_recent && !vm_row_is_dead(&vm->row)
                                                        : !(vm->row.last_seen < end_time))};
        daily_peaks_add(&days, &timeline);
        timeline_free(&timeline);
    }
    planner->trends = trends_of(&days);
}

static void judge(const struct planner *planner, struct plan_case *subject, bool looks_ahead,
                  struct plan *plan) {
    const struct vm_row *lead = &subject->lead->row;
    struct plan_row *row = &plan->row;
    table_clear_row(&plan_table, row);
    row->vm = lead->vm;
    row->pid = lead->pid;
    row->name = lead->name;
    row->service = vm_row_service(lead);
    row->vms = 1;
    row->live_bytes = lead->live_bytes;
    row->heap_max_bytes = lead->heap_max_bytes;
    row->memory_limit_bytes = lead->memory_limit_bytes;
    row->footprint_bytes = subject->lead->footprint_bytes;
    row->peak_live_bytes = subject->peaks.left.bytes;
    row->peak_time = floor(subject->peaks.left.time);
    row->measured_peak_bytes = subject->peaks.measured_bytes;
    row->observed_s = subject->peaks.observed_s;
    subject->min_span_s = planner->options.min_span_s;
    subject->growth_bytes = looks_ahead ? trends_growth_bytes(&planner->trends) : 0;
    plan_judge(subject, plan);
    if (looks_ahead)
        plan_add_forecast(subject, &planner->trends, plan);
}

static void add_row(struct planner *planner, const struct plan *plan, struct vm *lead) {
    vector_add(planner->rows, table_copy_row(&plan_table, &plan->row));
    vector_add(&planner->leads, lead);
}

static bool is_selected(const struct planner *planner, const struct vm *vm) {
    return fleet_selects(&(struct fleet){.selection = planner->options.selection}, &vms_table, vm);
}

static double planned_bytes(const struct plan_row *row) {
    return (isnan(row->advised_heap_bytes) ? row->heap_max_bytes : row->advised_heap_bytes) +
           row->footprint_bytes;
}

static void plan_life(struct planner *planner, struct life *life, double least_heap_bytes) {
    struct vector alone = {0}, none = {0};
    vector_add(&alone, life->vm);
    struct plan_case subject = {life->vm, life->peaks, &alone, &none,
                                .least_heap_bytes = least_heap_bytes};
    struct plan plan;
    judge(planner, &subject, life->is_current, &plan);
    vector_free(&alone);
    life->verdict = plan.row.verdict;
    life->least_heap_bytes = life->verdict == VERDICT_UNDERSIZED ? plan.row.advised_heap_bytes
                             : plan.was_short ? sizing_raised(leak_trend_heap_limit(&life->vm->row))
                                              : NAN;
    /* Memory that running VMs have yet to grow into is not free. */
    if (!vm_row_is_dead(&life->vm->row))
        planner->host_free_bytes -= fmax(0, planned_bytes(&plan.row) - life->vm->row.rss_bytes);
    if (!planner->options.by_service && is_selected(planner, life->vm))
        add_row(planner, &plan, life->vm);
}

/* A restart does not make a service's peak any lower. */
static void plan_lives(struct planner *planner) {
    struct life *end = planner->lives + planner->count;
    double least_heap_bytes = NAN;
    for (struct life *life = planner->lives; life < end; life++) {
        if (life->is_current)
            continue;
        plan_life(planner, life, NAN);
        double needed = sizing_heap(&life->vm->row, &life->peaks);
        least_heap_bytes = fmax(least_heap_bytes, fmax(needed, life->least_heap_bytes));
    }
    for (struct life *life = planner->lives; life < end; life++)
        if (life->is_current)
            plan_life(planner, life, least_heap_bytes);
}

/* ---- Services ---- */

static int trouble_of(const struct life *life) {
    return life->verdict == VERDICT_LEAKING ? 2 : life->verdict == VERDICT_UNDERSIZED;
}

/* Returns the worker that is in trouble, or else the newest, whose flags are the latest. */
static const struct life *find_lead(const struct planner *planner) {
    const struct life *lead = planner->lives;
    for (const struct life *life = lead + 1; life < planner->lives + planner->count; life++) {
        int order = life->is_current - lead->is_current;
        order = order ? order : trouble_of(life) - trouble_of(lead);
        if (order > 0 || (order == 0 && life->peaks.first_time > lead->peaks.first_time))
            lead = life;
    }
    return lead;
}

static int by_first_time(const void *left, const void *right) {
    const struct life *a = left, *b = right;
    return compare_numbers(a->peaks.first_time, b->peaks.first_time);
}

/* Each life adds only the part that no earlier one covers. The lives must be in order. */
static double observed_together_s(const struct planner *planner) {
    double seconds = NAN, covered_until = -INFINITY;
    for (size_t i = 0; i < planner->count; i++) {
        const struct peaks *peaks = &planner->lives[i].peaks;
        double overlap_s = fmax(covered_until - peaks->first_time, 0) / 1000;
        if (!isnan(peaks->observed_s))
            seconds = add_known(seconds, fmax(peaks->observed_s - overlap_s, 0));
        covered_until = fmax(covered_until, peaks->last_time);
    }
    return seconds;
}

static bool shares_cgroup(const struct vm_row *a, const struct vm_row *b) {
    if (a->container || b->container)
        return text_equals(a->container, b->container);
    return a->unit
               ? text_equals(a->unit, b->unit)
               : a->memory_limit_bytes == b->memory_limit_bytes && a->parent_pid == b->parent_pid;
}

/* Workers in one cgroup share its limit. */
static void add_workers_to_limit(const struct plan_case *subject, struct plan_row *row) {
    const struct vm_row *lead = &subject->lead->row;
    double workers = 0;
    for (size_t i = 0; i < subject->current->count; i++)
        workers += shares_cgroup(lead, subject->current->items[i]);
    double heap =
        isnan(row->advised_heap_bytes) ? leak_trend_heap_limit(lead) : row->advised_heap_bytes;
    if (!isnan(row->advised_limit_bytes))
        row->advised_limit_bytes = fmax(row->advised_limit_bytes,
                                        workers * sizing_limit_alone(lead, &subject->peaks, heap));
}

static void plan_service(struct planner *planner) {
    qsort(planner->lives, planner->count, sizeof *planner->lives, by_first_time);
    const struct life *lead = find_lead(planner);
    struct vector current = {0}, earlier = {0};
    struct plan_case subject = {lead->vm, lead->peaks, &current, &earlier, .least_heap_bytes = NAN};
    subject.peaks.observed_s = observed_together_s(planner);
    bool is_wanted = false;
    for (const struct life *life = planner->lives; life < planner->lives + planner->count; life++) {
        is_wanted |= is_selected(planner, life->vm);
        peaks_merge_sizes(&subject.peaks, &life->peaks);
        /* A life that was short of a smaller heap says nothing against the present one, but rules
         * out its own. */
        if (leak_trend_heap_limit(&life->vm->row) < leak_trend_heap_limit(&lead->vm->row)) {
            subject.least_heap_bytes = fmax(subject.least_heap_bytes, life->least_heap_bytes);
        } else {
            peaks_merge_shortages(&subject.peaks, &life->peaks);
            vector_add(life->is_current ? &current : &earlier, life->vm);
        }
    }
    struct plan plan;
    judge(planner, &subject, true, &plan);
    add_workers_to_limit(&subject, &plan.row);
    plan.row.vms = (double)planner->count;
    if (planner->count > 1) {
        plan.row.vm = NULL;
        plan.row.pid = NAN;
    }
    if (is_wanted)
        add_row(planner, &plan, lead->vm);
    vector_free(&current);
    vector_free(&earlier);
}

static double count_fits(const struct planner *planner, const struct plan_row *row,
                         const struct vm_row *vm) {
    double each = planned_bytes(row);
    double used_by_others = fmax(0, vm->cgroup_used_bytes - fmax(vm->rss_bytes, 0));
    double cgroup_free = vm->memory_limit_bytes - used_by_others - each;
    double fits = floor(fmin(planner->host_free_bytes, cgroup_free) / each);
    /* If the fleet holds only a selection, the needs of the other VMs are unknown. */
    return planner->fleet->selection ? NAN : fits < 0 ? 0 : fits;
}

void plan_fleet(const struct fleet *fleet, struct plan_options options, struct vector *rows) {
    struct planner planner = {fleet, options, rows,
                              .host_free_bytes = fleet->memory_available_bytes};
    size_t first = rows->count;
    struct vector services = {0};
    services_group(&fleet->vms, &services);
    for (size_t i = 0; i < services.count; i++) {
        read_lives(&planner, &((const struct service *)services.items[i])->vms);
        plan_lives(&planner);
        if (options.by_service)
            plan_service(&planner);
    }
    for (size_t i = 0; i < planner.leads.count; i++) {
        struct plan_row *row = rows->items[first + i];
        row->fits_more = count_fits(&planner, row, planner.leads.items[i]);
    }
    services_free(&services);
    vector_free(&planner.leads);
    free(planner.lives);
}
