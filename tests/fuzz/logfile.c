/* A GC log file, through its source to the plan: it gives sound rows, or a message. */
#include "fuzz.h"

#include "output/explanation.h"

#include <stdlib.h>

static void check_explanation(struct vm *vm) {
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    explanation_write(out, vm);
    REQUIRE(fclose(out) == 0 && fuzz_is_text(text, "\n"));
    free(text);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *paths[] = {fuzz_file(data, size), NULL};
    struct app_options options = {.source = {*paths, .paths = paths,
                                             .since = size % 5 == 0 ? 100 : -INFINITY,
                                             .until = size % 7 == 0 ? 300 : INFINITY},
                                  .keeps_history = true};
    struct app app;
    fuzz_read(&app, &options, &(struct error){0});
    for (size_t i = 0; i < app.fleet.vms.count; i++) {
        struct vm *vm = app.fleet.vms.items[i];
        REQUIRE(!(vm->row.gc_time_pct > 100) && !(vm->row.pause_max_us > vm->row.pause_total_us));
        check_explanation(vm);
    }
    app_close(&app);
    return 0;
}
