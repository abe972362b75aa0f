/* A GC log file, through its source to the plan: it gives sound rows, or a message. */
#include "fuzz.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *paths[] = {fuzz_file(data, size), NULL};
    struct app_options options = {.source = {*paths, .paths = paths,
                                             .since = size % 5 == 0 ? 100 : -INFINITY,
                                             .until = size % 7 == 0 ? 300 : INFINITY},
                                  .keeps_history = true,
                                  .keeps_timelines = size % 11 == 0};
    struct app app;
    fuzz_read(&app, &options, &(struct error){0});
    for (size_t i = 0; i < app.fleet.vms.count; i++) {
        struct vm *vm = app.fleet.vms.items[i];
        REQUIRE(!(vm->row.gc_time_pct > 100) && !(vm->row.pause_max_us > vm->row.pause_total_us));
    }
    app_close(&app);
    return 0;
}
