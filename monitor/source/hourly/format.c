#include "source/hourly/format.h"

#include "common/shm/histogram.h"
#include "source/csv/table_file.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    /* Raise it with any change here, or in what a rebuild makes of a row. */
    VERSION = 2,
    MAX_COUNT = 1 << 26
};

/* Beyond any VM's life, and far from overflowing when hours are added up. */
#define MAX_SAMPLE_NS (UINT64_C(1) << 61)

uint64_t hourly_format_id(void) {
    static const char lists[] =
#define SERIES(name, field, kind) #field #kind
#include "common/shm/series_values.def"
#undef SERIES
#define LEVEL(field) #field
#include "model/timeline_levels.def"
#undef LEVEL
#define RULE(name) #name
#include "model/finding_order.def"
#undef RULE
        ;
    /* Hashing these also tells the byte order. */
    static const uint64_t sizes[] = {VERSION, VMC_BUCKETS, sizeof(struct timeline_bucket),
                                     sizeof(struct timeline_marks)};
    const struct table *const tables[] = {&vms_table, &cycles_table, &findings_table};
    uint64_t hash = text_hash(text_hash(TEXT_HASH_START, sizes, sizeof sizes), lists, sizeof lists);
    for (size_t i = 0; i < COUNT_OF(tables); i++)
        for (size_t j = 0; j < tables[i]->field_count; j++)
            hash = text_hash(hash, tables[i]->fields[j].key, strlen(tables[i]->fields[j].key) + 1);
    return hash;
}

static void code_traits(struct codec *codec, struct file_traits *traits) {
    codec_flag(codec, &traits->has_findings);
    codec_flag(codec, &traits->has_exact_times);
}

void hourly_code_head(struct codec *codec, struct hour_head *head) {
    codec_flag(codec, &head->is_regular);
    codec_number(codec, &head->first_time);
    codec_number(codec, &head->last_time);
    code_traits(codec, &head->cycles);
    code_traits(codec, &head->findings);
    code_traits(codec, &head->snapshots);
    codec_count(codec, &head->vm_count, MAX_COUNT);
}

/* Each item takes a byte at least, so a false count cannot ask for much more memory than the file's
 * size. */
static void *code_array(struct codec *codec, void *items, size_t *count, size_t most, size_t size) {
    codec_count(codec, count, most);
    codec_require(codec, *count <= codec->length - codec->position);
    *count = codec->has_failed ? 0 : *count;
    return codec->is_reading && *count ? xcalloc(*count, size) : items;
}

static void code_time(struct codec *codec, double *time) {
    codec_number(codec, time);
    codec_require(codec, *time < table_file_number_limit(vms_table.fields));
}

static void code_rows(struct codec *codec, const struct table *table, struct vector *rows,
                      const char *id) {
    size_t count = rows->count;
    codec_count(codec, &count, MAX_COUNT);
    for (size_t i = 0; i < count && !codec->has_failed; i++) {
        if (codec->is_reading)
            vector_add(rows, xcalloc(1, table->row_size));
        codec_row(codec, table, rows->items[i]);
        codec_require(codec, !isnan(*(const double *)rows->items[i]) &&
                                 text_equals(table->identify(rows->items[i]).id, id));
    }
}

static void code_runs(struct codec *codec, struct vm_hour *vm) {
    vm->runs = code_array(codec, vm->runs, &vm->run_count, MAX_COUNT, sizeof *vm->runs);
    double cycles = 0;
    for (struct seq_run *run = vm->runs; run && run < vm->runs + vm->run_count; run++) {
        codec_numbers(codec, run, sizeof *run);
        cycles += run->last - run->first;
        codec_require(codec, run->first <= run->last && run->last < 0x1p53 && cycles < MAX_COUNT);
    }
}

/* Most of a recording's values are unknown throughout, so only the others are stored. */
static size_t code_known_values(struct codec *codec, const struct series_store *store,
                                uint8_t values[SERIES_VALUES]) {
    size_t count = 0;
    for (int value = 0; !codec->is_reading && value < SERIES_VALUES; value++) {
        bool is_known = false;
        for (size_t i = 0; i < store->count; i++)
            is_known |= !isnan(store->samples[i].value[value]);
        if (is_known)
            values[count++] = (uint8_t)value;
    }
    codec_count(codec, &count, SERIES_VALUES);
    codec_bytes(codec, values, count);
    for (size_t i = 0; i < count; i++)
        codec_require(codec, values[i] < SERIES_VALUES);
    return codec->has_failed ? 0 : count;
}

static void code_series(struct codec *codec, struct series_store *store) {
    uint8_t values[SERIES_VALUES];
    size_t known = code_known_values(codec, store, values);
    codec_number(codec, &store->cycles);
    codec_number(codec, &store->old_collections);
    store->samples = code_array(codec, store->samples, &store->count, VMC_SERIES_SAMPLES,
                                sizeof *store->samples);
    for (size_t i = 0; i < store->count; i++) {
        struct vmc_series_sample *sample = &store->samples[i];
        float packed[SERIES_VALUES];
        codec_integer(codec, &sample->time_ns);
        codec_require(codec, sample->time_ns < MAX_SAMPLE_NS &&
                                 (i == 0 || sample->time_ns > sample[-1].time_ns));
        for (size_t j = 0; !codec->is_reading && j < known; j++)
            packed[j] = sample->value[values[j]];
        codec_bytes(codec, packed, known * sizeof *packed);
        if (!codec->is_reading)
            continue;
        for (int value = 0; value < SERIES_VALUES; value++)
            sample->value[value] = NAN;
        for (size_t j = 0; j < known; j++)
            sample->value[values[j]] = packed[j] >= 0 && packed[j] < 1e30F ? packed[j] : NAN;
    }
}

static void code_live_sample(struct codec *codec, struct live_sample *sample) {
    codec_number(codec, &sample->time);
    codec_number(codec, &sample->heap_bytes);
    codec_number(codec, &sample->old_bytes);
    codec_flag(codec, &sample->exact);
}

static void code_live(struct codec *codec, struct live *live) {
    code_live_sample(codec, &live->latest_cycle);
    code_live_sample(codec, &live->latest_old);
    code_live_sample(codec, &live->latest_mixed);
    codec_number(codec, &live->latest_point_bytes);
    codec_number(codec, &live->latest_point_time);
    codec_number(codec, &live->peak_point_bytes);
    codec_flag(codec, &live->was_point_exact);
    codec_flag(codec, &live->is_first_exact);
    codec_integer(codec, &live->marking.cycles_since);
    codec_number(codec, &live->marking.last_reclaim);
    codec_count(codec, &live->samples, MAX_COUNT);
    codec_count(codec, &live->old_collections, live->samples);
    live->points =
        code_array(codec, live->points, &live->point_count, LIVE_MAX_POINTS, sizeof *live->points);
    codec_require(codec, !live->samples == !live->point_count);
    for (size_t i = 0; i < live->point_count; i++) {
        struct live_point *point = &live->points[i];
        codec_numbers(codec, point, sizeof *point);
        codec_require(codec, !isnan(point->time + point->bytes + point->highest_bytes));
    }
}

static void code_notable(struct codec *codec, struct notable_cycles *notable) {
    struct long_pause *pause = &notable->long_pause;
    const char *type = cycle_type_name(pause->type);
    codec_numbers(codec, &notable->last_resorts, sizeof notable->last_resorts);
    codec_number(codec, &notable->large_request_bytes);
    codec_number(codec, &pause->end_time);
    codec_number(codec, &pause->longest_us);
    codec_number(codec, &pause->pause_us);
    codec_number(codec, &pause->cpu_us);
    codec_number(codec, &pause->major_faults);
    codec_text(codec, &pause->cause);
    codec_text(codec, &type);
    pause->type = vocabulary_find(&vmc_cycle_type_words, type);
}

/* Each bucket in use is its distance from the one before, and its count. A distance of 0 ends them.
 */
static void code_histogram(struct codec *codec, struct vm *vm) {
    for (size_t next = 0, distance;; next += distance) {
        size_t bucket = vm->pause_histogram && !codec->is_reading ? next : VMC_BUCKETS;
        while (bucket < VMC_BUCKETS && !vm->pause_histogram[bucket])
            bucket++;
        distance = bucket < VMC_BUCKETS ? bucket + 1 - next : 0;
        codec_count(codec, &distance, VMC_BUCKETS - next);
        if (!distance)
            return;
        codec_integer(codec, &vm_pause_histogram(vm)[next + distance - 1]);
    }
}

static void code_totals(struct codec *codec, struct rebuilt_vm *rebuilt) {
    struct vm *vm = &rebuilt->vm;
    struct vm_row *row = &vm->row;
    double *const numbers[] = {&row->cycles,
                               &row->full_cycles,
                               &row->pauses,
                               &row->pause_total_us,
                               &row->pause_max_us,
                               &row->last_seen,
                               &row->heap_max_bytes,
                               &row->old_max_bytes,
                               &vm->peak_heap_bytes,
                               &rebuilt->pause_us_squared,
                               &rebuilt->last_position,
                               &rebuilt->timestamp.time};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        codec_number(codec, numbers[i]);
    code_histogram(codec, vm);
    code_live(codec, &vm->live);
    code_notable(codec, &vm->notable);
    code_series(codec, &vm->series);
    struct recorded_series *series = &rebuilt->series;
    bool has_totals = series->totals;
    codec_flag(codec, &has_totals);
    if (!has_totals)
        return;
    if (codec->is_reading)
        series->totals = xcalloc(1, sizeof *series->totals);
    for (int value = 0; value < SERIES_VALUES; value++)
        codec_number(codec, series_field(series->totals, value));
    code_series(codec, &series->of_cycles);
}

static void code_timeline(struct codec *codec, struct timeline_store *store) {
    struct timeline *timeline = &store->timeline;
    bool has_marks = store->marks;
    codec_flag(codec, &has_marks);
    if (has_marks && codec->is_reading)
        store->marks = xcalloc(1, sizeof *store->marks);
    if (has_marks)
        codec_numbers(codec, store->marks, sizeof *store->marks);
    code_time(codec, &timeline->width_ms);
    timeline->buckets = code_array(codec, timeline->buckets, &timeline->count, TIMELINE_MAX_BUCKETS,
                                   sizeof *timeline->buckets);
    for (size_t i = 0; i < timeline->count; i++) {
        struct timeline_bucket *bucket = &timeline->buckets[i];
        code_time(codec, &bucket->start);
        codec_number(codec, &bucket->first_time);
        codec_number(codec, &bucket->last_time);
        codec_numbers(codec, &bucket->gcs, sizeof bucket->gcs);
        codec_numbers(codec, &bucket->of_rows, sizeof bucket->of_rows);
        codec_numbers(codec, &bucket->most, sizeof bucket->most);
        codec_integer(codec, &bucket->findings);
        codec_integer(codec, &bucket->warnings);
    }
}

/* A section starts with its length, so that a reader can skip it. Returns whether to code it. */
static bool begin_section(struct codec *codec, bool is_wanted, size_t *start) {
    uint32_t length = 0;
    codec_bytes(codec, &length, sizeof length);
    *start = codec->length;
    codec_require(codec, length <= codec->length - codec->position);
    if (!is_wanted && !codec->has_failed)
        codec->position += length;
    return is_wanted;
}

static void end_section(struct codec *codec, size_t start) {
    uint32_t length = (uint32_t)(codec->length - start);
    if (!codec->is_reading)
        memcpy(codec->bytes + start - sizeof length, &length, sizeof length);
}

void hourly_code_vm(struct codec *codec, struct vm_hour *vm, enum vm_hour_detail detail) {
    codec_text(codec, &vm->id);
    codec_require(codec, vm->id);
    code_rows(codec, &cycles_table, &vm->cycles, vm->id);
    code_rows(codec, &findings_table, &vm->findings, vm->id);
    code_rows(codec, &vms_table, &vm->snapshots, vm->id);
    codec_require(codec, vm->cycles.count || vm->findings.count || vm->snapshots.count);
    code_runs(codec, vm);
    if (codec->is_reading && detail >= DETAIL_TOTALS)
        vm->rest = rebuilt_vm_new();
    size_t start;
    if (begin_section(codec, detail >= DETAIL_TOTALS, &start))
        code_totals(codec, vm->rest);
    end_section(codec, start);
    if (begin_section(codec, detail >= DETAIL_TIMELINE, &start))
        code_timeline(codec, &vm->rest->vm.timeline);
    end_section(codec, start);
}

void vm_hour_free(struct vm_hour *vm) {
    vector_free_items(&vm->cycles);
    vector_free_items(&vm->findings);
    vector_free_items(&vm->snapshots);
    free(vm->runs);
    if (vm->rest)
        rebuilt_vm_free(vm->rest);
    *vm = (struct vm_hour){0};
}
