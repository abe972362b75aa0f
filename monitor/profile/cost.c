#include "profile/cost.h"

#include <math.h>
#include <vmc/stats.h>

enum {
    MB = 1 << 20,
    /* The library, its thread, and the part of its tables that it touches at the start. */
    JVM_START_BYTES = 8 * MB,
    OWN_START_BYTES = 4 * MB,
    STEP_BYTES = MB,
    /* With this much to spare, the next check can wait longer. */
    PLENTY_BYTES = 1024 * MB,
    CHECK_NS = 250000000,
    RELAXED_CHECK_NS = 1000000000
};

bool profile_cost_check_start(const struct headroom *headroom, bool needs_budget,
                              uint32_t *budget_mb, struct error *error) {
    struct memory_cost cost = {.jvm_bytes = JVM_START_BYTES, .own_bytes = OWN_START_BYTES};
    if (!headroom_allows(headroom, cost, "a profile", error))
        return false;
    if (needs_budget && headroom->is_hidden)
        return error_set(error, "run vmctop on the host, or in the JVM's own container",
                         "this profile may take tens of megabytes of memory, and the JVM's cgroup "
                         "cannot be read from here");
    const struct headroom_limit *limits = headroom->limits;
    double shared =
        fmin(limits[HEADROOM_SHARED].available_bytes, limits[HEADROOM_HOST].available_bytes);
    double budget =
        fmin(limits[HEADROOM_JVM].available_bytes, shared - cost.own_bytes) - cost.jvm_bytes;
    *budget_mb = (uint32_t)fmin(budget / MB, UINT32_MAX);
    return true;
}

bool profile_cost_check_running(pid_t pid, uint64_t *due_ns, struct error *error) {
    struct headroom headroom = headroom_read(pid);
    struct memory_cost step = {.jvm_bytes = STEP_BYTES, .own_bytes = STEP_BYTES};
    struct memory_cost plenty = {.jvm_bytes = PLENTY_BYTES, .own_bytes = PLENTY_BYTES};
    bool has_plenty = headroom_allows(&headroom, plenty, "", &(struct error){0});
    *due_ns = vmc_now() + (has_plenty ? RELAXED_CHECK_NS : CHECK_NS);
    return headroom_allows(&headroom, step, "continuing the profile", error);
}
