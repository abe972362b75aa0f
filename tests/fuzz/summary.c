/* An hourly summary whose header and checksum are right: it is refused, or gives sound rows. */
#include "fuzz.h"

#include "analysis/analysis.h"
#include "source/hourly/append.h"

#include <stdlib.h>

static bool append_hour(struct rebuild *rebuild, struct codec *codec) {
    struct duplicates duplicates = {0};
    struct hour_head head = {0};
    hourly_code_head(codec, &head);
    bool is_sound = true;
    for (size_t i = 0; is_sound && i < head.vm_count; i++) {
        struct vm_hour vm = {0};
        hourly_code_vm(codec, &vm,
                       rebuild->fleet->keeps_timelines ? DETAIL_TIMELINE : DETAIL_TOTALS);
        is_sound = !codec->has_failed && hourly_append(rebuild, &duplicates, &head, 0, &vm);
        vm_hour_free(&vm);
    }
    duplicates_free(&duplicates);
    return is_sound;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct fleet fleet = {.keeps_timelines = size % 4 != 0, .source.name = "summary"};
    struct rebuild rebuild = {.fleet = &fleet, .steps = &(struct clock_steps){0}};
    struct codec codec = {
        .is_reading = true, .bytes = (uint8_t *)fuzz_text(data, size), .length = size};
    rebuild_clear_fleet(&fleet);
    bool is_sound = append_hour(&rebuild, &codec);
    /* No row may go on pointing into the summary. */
    free(codec.bytes);
    rebuild_finish(&rebuild);
    if (is_sound) {
        analysis_run(&fleet);
        fuzz_fleet(&fleet);
    }
    rebuild_clear_fleet(&fleet);
    return 0;
}
