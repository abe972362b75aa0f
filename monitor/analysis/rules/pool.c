/* The rule on a VM's use of a shared pool. */
#include "analysis/rules.h"
#include "model/holds.h"
#include "model/sharing.h"

static enum outcome judge_holds_old_versions(struct vm *vm, struct answer *answer) {
    const struct old_versions *held = &vm->sharing.old_versions;
    if (!held->pool)
        return OUTCOME_NOT_APPLICABLE;
    if (held->pool_used_pct < OLD_VERSIONS_PCT)
        return OUTCOME_PASSED;
    if (isnan(held->bytes))
        return answer_unchecked(answer, &gap_not_published);
    if (!(old_versions_pct(held) >= OLD_VERSIONS_PCT))
        return OUTCOME_PASSED;
    if (isnan(held->shared_id))
        answer_evidence(answer,
                        "It has not released its views of %s of versions that were superseded or "
                        "deleted.",
                        BYTES_TEXT(held->bytes));
    else
        answer_evidence(
            answer,
            "After its own GC for shared GC %.0f, it still had views of %s of versions that "
            "were superseded or deleted.",
            held->shared_id, BYTES_TEXT(held->bytes));
    if (held->oldest)
        answer_evidence(answer, "It keeps %.0f of them, such as %s#%.0f.", held->versions,
                        held->oldest->name ? held->oldest->name : "?", held->oldest->version);
    if (held->group_bytes > held->bytes)
        answer_evidence(answer, "With other members that do the same, it keeps %s.",
                        BYTES_TEXT(held->group_bytes));
    answer_evidence(answer, "The pool %s has %s, and is %.0f%% full.", held->pool,
                    BYTES_TEXT(held->pool_bytes), held->pool_used_pct);
    answer_advice(
        answer,
        "Make the program drop its views of old versions, or copy them instead of mapping "
        "them. `vmctop show holds --vm %s` lists them, and `vmctop pool gc %s` frees what it has "
        "dropped.",
        answer_pid(&vm->row).text, held->pool);
    return answer_found(answer, held->is_pool_short ? SEVERITY_WARNING : SEVERITY_INFO, NAN,
                        "holds %s of old versions", BYTES_TEXT(held->bytes));
}

const struct finding_rule holds_old_versions_rule = {
    .id = "holds-old-versions",
    .meaning = "The VM keeps views of old versions, which the shared pool therefore cannot free.",
    .method =
        "Its `confirmed` rows in [`show holds`](pool.md#who-holds-what) take 25% of the pool's "
        "size. Members that each keep 5% to 25% count together. A reader that is only one version "
        "behind passes. It is a warning while the pool is over its watermark, or its latest shared "
        "GC ran for lack of space, and otherwise `info`. If the pool's file cannot be read, a "
        "JVM's own figure counts for ten minutes.",
    .judge = judge_holds_old_versions};
