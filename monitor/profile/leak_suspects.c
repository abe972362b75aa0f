#include "profile/leak_suspects.h"

#include <math.h>

enum {
    MIDDLE = LEAK_CHECKPOINTS / 2,
    LAST = LEAK_CHECKPOINTS - 1,
    MIN_OLD_SAMPLES = 10,
    /* Growth of fewer standard deviations may be sampling noise. */
    NOISE_DEVIATIONS = 2,
    /* A class is steady only if the samples rule out more growth than this in the second half. */
    STEADY_PCT = 20,
    /* Growth of this many samples can leave none, by chance. */
    UNSEEN_SAMPLES = 3
};

void leak_suspects_add_sample(struct leak_evidence *evidence, double bytes,
                              const bool is_old[static LEAK_CHECKPOINTS]) {
    for (int i = 0; i < LEAK_CHECKPOINTS; i++)
        evidence->old_bytes[i] += is_old[i] ? bytes : 0;
    evidence->old_samples += is_old[LAST];
    if (is_old[MIDDLE] != is_old[LAST])
        evidence->late_variance += bytes * bytes;
}

/* This uses bytes, not objects: for arrays of mixed sizes their estimate is far less noisy. */
static bool rises_evenly(const double old[static LEAK_CHECKPOINTS]) {
    /* A cache that has filled up still rises, but far more slowly than its mean rate. */
    double min_step = fmax(0, (old[LAST] - old[0]) / LAST / 4);
    for (int i = 1; i < LEAK_CHECKPOINTS; i++)
        if (old[i] - old[i - 1] <= min_step)
            return false;
    return true;
}

/* With few samples, ordinary turnover can look even and a leak uneven, so both tests must agree. */
enum leak_trend leak_suspects_trend(const struct leak_evidence *evidence) {
    const double *old = evidence->old_bytes;
    double growth = old[LAST] - old[MIDDLE],
           noise = NOISE_DEVIATIONS * sqrt(evidence->late_variance);
    bool has_grown = growth > noise;
    if (evidence->old_samples < MIN_OLD_SAMPLES || has_grown != rises_evenly(old))
        return LEAK_TREND_UNKNOWN;
    if (has_grown)
        return LEAK_TREND_RISING;
    double unseen = UNSEEN_SAMPLES * old[LAST] / evidence->old_samples;
    return growth + noise + unseen <= old[LAST] * STEADY_PCT / 100 ? LEAK_TREND_STEADY
                                                                   : LEAK_TREND_UNKNOWN;
}
