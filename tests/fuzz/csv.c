/* A snapshot file, through replay to the plan: it gives sound rows, or a message with its name. */
#include "fuzz.h"

#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *path = fuzz_file(data, size);
    struct app_options options = {.source = {path, .since = -INFINITY, .until = INFINITY},
                                  .keeps_history = size % 4 != 0,
                                  .keeps_timelines = size % 11 == 0};
    struct app app;
    struct error error;
    REQUIRE(fuzz_read(&app, &options, &error) || strncmp(error.cause, path, strlen(path)) == 0);
    app_close(&app);
    return 0;
}
