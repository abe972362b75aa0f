/* The start of an hs_err file, and the option that says where it goes. */
#include "fuzz.h"
#include "host/crash_log.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    char *text = fuzz_text(data, size);
    const char *pid = strstr(text, ", pid=");
    struct identity jvm = {.pid = getpid(),
                           .inner_pid = pid ? (pid_t)strtol(pid + strlen(", pid="), NULL, 10) : 1};
    struct crash_log log;
    if (crash_log_parse(text, jvm.inner_pid, &log)) {
        REQUIRE(log.signal >= 0 && log.signal < NSIG);
        REQUIRE(strlen(log.cause) < sizeof log.cause && !strchr(log.cause, '\n'));
    }
    crash_log_predict(&jvm, text, log.path);
    REQUIRE(strlen(log.path) < sizeof log.path && (!*log.path || *log.path == '/'));
    free(text);
    return 0;
}
