#include "forks.h"

#include "agents/runtime/lifecycle.h"

#include <stdatomic.h>
#include <stddef.h>
#include <sys/mman.h>
#include <vmc/stats.h>

enum {
    /* The longest life of a short-lived child, and the longest gap between two in a series. */
    SHORT_NS = 100000000,
    LONG_SERIES = 16
};

/* All descendants share this. An update that two of them race for only shortens a series. */
static struct { _Atomic uint64_t length, latest_ns; } * series;
static uint64_t forked_ns;

void forks_init(void) {
    lifecycle_call_before_exit(forks_note_exit);
    void *shared =
        mmap(NULL, sizeof *series, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    series = shared == MAP_FAILED ? NULL : shared;
}

static uint64_t series_length(uint64_t now_ns) {
    return now_ns < series->latest_ns + SHORT_NS ? series->length : 0;
}

bool forks_start_child(void) {
    forked_ns = vmc_now();
    return series && series_length(forked_ns) >= LONG_SERIES;
}

void forks_note_exit(int status) {
    uint64_t now_ns = vmc_now();
    if (!series || !forked_ns || now_ns - forked_ns >= SHORT_NS)
        return;
    /* A search of the PATH makes one exec for each folder. */
    forked_ns = 0;
    series->length = status ? 0 : series_length(now_ns) + 1;
    series->latest_ns = now_ns;
}
