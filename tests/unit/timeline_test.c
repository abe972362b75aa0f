#include "support/harness.h"

#include "model/service_span.h"
#include "util/times.h"

#define MIDNIGHT_MS (20000 * DAY_MS)

static void add_full_gc(struct fleet *fleet, struct vm *vm, double time, double after_bytes) {
    struct cycle_row cycle;
    table_clear_row(&cycles_table, &cycle);
    cycle.time = time;
    cycle.type = VMC_TYPE_FULL;
    cycle.pauses = 1;
    cycle.pause_us = 1000;
    cycle.heap_after_bytes = after_bytes;
    fleet_add_cycle(fleet, vm, &cycle, false);
}

static void add_row(struct fleet *fleet, struct vm *vm, double time, double cycles) {
    vm->row.time = time;
    vm->row.cycles = cycles;
    fleet_track_row(fleet, vm, &vm->row);
}

TEST(a_timeline_is_kept_only_on_request) {
    struct vm *vm = vm_new();
    add_full_gc(&(struct fleet){0}, vm, MIDNIGHT_MS, 1);
    CU_ASSERT(!vm->timeline.timeline.buckets && !vm->timeline.marks);
    vm_free(vm);
}

/* Each day's last GC is its largest, so a bucket that crossed midnight would show. */
TEST(a_timeline_stays_bounded_and_tells_each_days_peak) {
    const int days = 56, per_day = 24 * 60;
    struct fleet fleet = {.keeps_timelines = true};
    struct vm *vm = vm_new();
    for (int day = 0; day < days; day++)
        for (int minute = 0; minute < per_day; minute++)
            add_full_gc(&fleet, vm, MIDNIGHT_MS + day * DAY_MS + minute * 60000.0,
                        minute - day + days);
    struct timeline timeline = vm_timeline(&fleet, vm);
    CU_ASSERT(timeline.count <= TIMELINE_MAX_BUCKETS && timeline.width_ms == 6 * HOUR_MS);
    timeline_widen(&timeline, DAY_MS);
    REQUIRE(timeline.count == (size_t)days);
    for (int day = 0; day < days; day++) {
        const struct timeline_gcs *gcs = &timeline.buckets[day].gcs;
        CU_ASSERT(gcs->cycles == per_day && gcs->most_live.bytes == per_day - 1 - day + days);
        CU_ASSERT(gcs->most_live.time == MIDNIGHT_MS + (day + 1) * DAY_MS - 60000);
    }
    timeline_free(&timeline);
    vm_free(vm);
}

TEST(timelines_of_different_widths_merge_exactly) {
    struct fleet fleet = {.keeps_timelines = true};
    struct vm *brief = vm_new(), *lasting = vm_new();
    for (int i = 0; i < 1000; i++) {
        add_full_gc(&fleet, brief, MIDNIGHT_MS + HOUR_MS + i, 7);
        add_full_gc(&fleet, lasting, MIDNIGHT_MS + i * 60000.0, 5);
    }
    struct timeline sum = vm_timeline(&fleet, brief), other = vm_timeline(&fleet, lasting);
    CU_ASSERT(sum.width_ms == 250 && other.width_ms == 300000);
    timeline_merge(&sum, &other);
    REQUIRE(sum.count == 200);
    CU_ASSERT(sum.buckets[12].gcs.cycles == 1005 && sum.buckets[12].gcs.most_live.bytes == 7);
    CU_ASSERT(timeline_total(&sum).gcs.pause_us == 2e6 &&
              isnan(timeline_total(&sum).most.rss_bytes));
    timeline_free(&sum);
    timeline_free(&other);
    vm_free(brief);
    vm_free(lasting);
}

TEST(a_gap_between_rows_is_not_time_that_was_watched) {
    struct fleet fleet = {.keeps_timelines = true};
    struct vm *vm = vm_new();
    add_row(&fleet, vm, MIDNIGHT_MS, 100);
    add_row(&fleet, vm, MIDNIGHT_MS + 10000, 103);
    add_row(&fleet, vm, MIDNIGHT_MS + DAY_MS, 9000);
    add_row(&fleet, vm, MIDNIGHT_MS + DAY_MS + 10000, 9004);
    struct timeline timeline = vm_timeline(&fleet, vm);
    struct timeline_gcs total = timeline_total(&timeline).gcs;
    CU_ASSERT(total.observed_ms == 20000 && total.cycles == 7 && isnan(total.pause_max_us));
    timeline_free(&timeline);
    vm_free(vm);
}

/* A damaged summary can hold any time. Adding 1 to a width for this span would not change it. */
TEST(an_absurd_span_fits_in_the_slots_asked_for) {
    struct fleet fleet = {.keeps_timelines = true};
    struct vm *vm = vm_new();
    add_full_gc(&fleet, vm, MIDNIGHT_MS, 1);
    add_full_gc(&fleet, vm, 1e20, 1);
    struct service service = {0};
    vector_add(&service.vms, vm);
    struct service_span span;
    service_span_load(&span, &fleet, &service, 100);
    CU_ASSERT(span.count >= 2 && span.count <= 100 && span.total.gcs.cycles == 2);
    service_span_free(&span);
    vector_free(&service.vms);
    vm_free(vm);
}
