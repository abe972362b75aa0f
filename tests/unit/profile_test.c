/* Feeds synthetic records to the monitor's side of a profile. */
#include "support/harness.h"

#include "profile/ages.h"
#include "profile/alloc.h"
#include "profile/alloc_samples.h"
#include "profile/cost.h"
#include "profile/kinds.h"
#include "profile/leak_suspects.h"

#include <stdlib.h>

struct stream {
    char bytes[4096];
    size_t size;
};

static void put(struct stream *stream, const void *bytes, size_t size) {
    memcpy(stream->bytes + stream->size, bytes, size);
    stream->size += size;
}

static void put_record(struct stream *stream, uint32_t type, const void *payload, uint32_t size) {
    put(stream, &(struct wire_header){type, size}, sizeof(struct wire_header));
    put(stream, payload, size);
}

/* The object is so large that it represents only itself. */
static void put_sample(struct stream *stream, uint32_t slot, uint32_t epoch, const char *class) {
    struct stream sample = {0};
    put(&sample, &(struct wire_sample){1000, 1, slot, 2, epoch, 1000}, sizeof(struct wire_sample));
    put(&sample, (struct wire_frame[]){{7, 12}, {8, 0}}, 2 * sizeof(struct wire_frame));
    put(&sample, class, strlen(class) + 1);
    put_record(stream, WIRE_SAMPLE, sample.bytes, (uint32_t)sample.size);
}

static struct stream example(bool with_gcs) {
    static const char names[] = "Lx/Y$$Lambda.0x1;\0run\xed\xa0\xbd\xed\xb8\x80\0Y;\033.java";
    struct stream stream = {0}, method = {0};
    put_record(&stream, WIRE_STARTED, "", 0);
    put(&method, &(struct wire_method){7, 3}, sizeof(struct wire_method));
    put(&method, (struct wire_line[]){{13, 3}, {10, 2}, {0, 1}}, 3 * sizeof(struct wire_line));
    put(&method, names, sizeof names);
    put_record(&stream, WIRE_METHOD, method.bytes, (uint32_t)method.size);
    for (uint32_t epoch = 0; epoch < 5; epoch++) {
        put_sample(&stream, epoch, epoch, "[[B");
        if (epoch == 4)
            put_record(&stream, WIRE_DEATHS, &(uint32_t){0}, sizeof(uint32_t));
        struct wire_gc_cycle gc = {100 + epoch, epoch + 1};
        if (with_gcs)
            put_record(&stream, WIRE_GC_FINISHED, &gc, sizeof gc);
    }
    return stream;
}

static struct profile *feed_profile(const char *kind, const struct stream *stream) {
    struct profile *profile = profile_create(profile_kind_find(kind));
    profile_feed(profile, stream->bytes, stream->size);
    return profile;
}

TEST(a_class_expands_to_stacks_and_a_stack_to_sanitised_frames) {
    struct stream stream = example(false);
    struct profile *profile = feed_profile("alloc", &stream);
    struct profile_report *report = profile_report(profile, &(struct profile_view){0});
    profile_free(profile);
    REQUIRE(report->roots.count == 1 && report->rows.count == 1);
    const struct alloc_row *root = report->roots.items[0];
    CU_ASSERT_STRING_EQUAL(root->class, "byte[][]");
    CU_ASSERT(root->alloc_bytes == 5000 && root->live_objects == 4 && !root->stack);
    const struct vector *frames = profile_children(profile_children(root)->items[0]);
    REQUIRE(frames->count == 2);
    const struct alloc_row *inner = frames->items[0], *outer = frames->items[1];
    CU_ASSERT_STRING_EQUAL(inner->site, "x.Y$$Lambda/0x1.run\xf0\x9f\x98\x80(Y??.java:2)");
    CU_ASSERT_STRING_EQUAL(outer->site, "[unknown]");
    profile_report_free(report);
}

TEST(objects_move_through_the_bands_until_they_die) {
    static const double expected[][AGE_BANDS] = {
        {1, 0, 0}, {1, 1, 0}, {1, 2, 0}, {1, 2, 1}, {1, 2, 1}};
    struct stream stream = example(true);
    struct profile *profile = feed_profile("ages", &stream);
    size_t count;
    struct ages_point *points = ages_series(profile, "byte[][]", 4, &count);
    REQUIRE(count == COUNT_OF(expected));
    for (size_t i = 0; i < count; i++) {
        CU_ASSERT_EQUAL(points[i].gc_id, 100 + i);
        for (int band = 0; band < AGE_BANDS; band++)
            CU_ASSERT_EQUAL(points[i].objects[band], expected[i][band]);
    }
    free(points);
    profile_free(profile);
}

/* Feeds 4,000 small samples that represent 1,000 bytes each, optionally with a large array after
 * each. */
static bool warns_of_bias(int64_t distance, uint64_t array_bytes) {
    struct profile *profile = feed_profile("alloc", &(struct stream){0});
    for (uint32_t slot = 0; slot < 8000; slot += array_bytes ? 1 : 2) {
        struct stream stream = {0}, sample = {0};
        struct wire_sample small = {8, 1000, slot, .distance = distance},
                           large = {array_bytes, 1000, slot, .distance = (int64_t)array_bytes};
        put(&sample, slot % 2 ? &large : &small, sizeof small);
        put(&sample, "[B", sizeof "[B");
        put_record(&stream, WIRE_SAMPLE, sample.bytes, (uint32_t)sample.size);
        profile_feed(profile, stream.bytes, stream.size);
    }
    struct profile_report *report = profile_report(profile, &(struct profile_view){0});
    bool has_warning = report->is_note_urgent && strstr(report->note, "than its own count");
    profile_report_free(report);
    profile_free(profile);
    return has_warning;
}

TEST(estimates_that_differ_from_the_jvms_own_count_get_a_warning) {
    CU_ASSERT(!warns_of_bias(1000, 0) && !warns_of_bias(1040, 0) &&
              !warns_of_bias(WIRE_NO_DISTANCE, 0));
    CU_ASSERT(warns_of_bias(850, 0) && warns_of_bias(1150, 0));
    CU_ASSERT(!warns_of_bias(1000, 1 << 20) && warns_of_bias(500, 1 << 20));
}

TEST(damaged_records_end_a_profile_and_nothing_else) {
    uint64_t seed = 1;
    int noticed = 0;
    for (int round = 0; round < 4000; round++) {
        struct stream stream = example(round % 2);
        stream.bytes[next_random(&seed) % stream.size] = (char)next_random(&seed);
        struct profile *profile = feed_profile(round % 2 ? "ages" : "alloc", &stream);
        noticed += strstr(profile_poll(profile).error.cause, "damaged") != NULL;
        profile_report_free(profile_report(profile, &(struct profile_view){0}));
        free(profile_fold(profile, &(struct profile_view){0}));
        profile_free(profile);
    }
    CU_ASSERT(noticed > 400);
}

TEST(an_unreadable_cgroup_is_not_an_unlimited_budget) {
    struct headroom headroom = {.is_hidden = true};
    for (int scope = 0; scope < HEADROOM_SCOPES; scope++)
        headroom.limits[scope].available_bytes = INFINITY;
    for (const struct profile_kind *const *kind = profile_kinds; *kind; kind++) {
        struct error error;
        uint32_t budget_mb;
        bool is_costly = strcmp((*kind)->name, "cpu") == 0 || strcmp((*kind)->name, "method") == 0;
        bool ok = profile_cost_check_start(&headroom, (*kind)->needs_budget, &budget_mb, &error);
        CU_ASSERT(is_costly ? !ok && strstr(error.cause, "cannot be read") : ok);
    }
}

/* A cache whose entries are all replaced from one checkpoint to the next. */
static enum leak_trend trend_of_turnover(int samples) {
    struct leak_evidence evidence = {0};
    for (int i = 0; i < samples * LEAK_CHECKPOINTS; i++) {
        bool is_old[LEAK_CHECKPOINTS] = {false};
        is_old[i % LEAK_CHECKPOINTS] = true;
        leak_suspects_add_sample(&evidence, 1 << 20, is_old);
    }
    return leak_suspects_trend(&evidence);
}

TEST(a_class_is_steady_only_if_the_noise_could_not_hide_a_leak) {
    CU_ASSERT_EQUAL(trend_of_turnover(30), LEAK_TREND_UNKNOWN);
    CU_ASSERT_EQUAL(trend_of_turnover(300), LEAK_TREND_STEADY);
}
