#include "report.h"

#include "pacing.h"

static void publish_fill(vmc_pool *pool) {
    struct pool_header *header = pool->header;
    uint64_t used_bytes = census_used_bytes(&header->census);
    struct vmc_fill fill = {.size = sizeof fill, .time_ns = vmc_now()};
    VMC_SET(&fill, VMC_FILL_SIZE_BYTES, pool_bytes(pool));
    VMC_SET(&fill, VMC_FILL_USED_BYTES, used_bytes);
    VMC_SET(&fill, VMC_FILL_WATERMARK_BYTES, pool->geometry.watermark_bytes);
    VMC_SET(&fill, VMC_FILL_VMS, header->reported_vms);
    if (vmc_shared_publish_fill(pool->shared, &fill) == 0)
        header->reported_bytes = used_bytes;
}

void report_fill(vmc_pool *pool) {
    if (pool->header->reported_bytes != census_used_bytes(&pool->header->census))
        publish_fill(pool);
}

void report_members(vmc_pool *pool) {
    struct pool_header *header = pool->header;
    header->reported_vms = 0;
    for (unsigned slot = 0; slot < MAX_MEMBERS; slot++)
        header->reported_vms += header->members[slot].joined && header->members[slot].token;
    publish_fill(pool);
}

static uint64_t class_bytes(const struct census *census) {
    return census->bytes[BLOCK_CLASS] + census->bytes[BLOCK_LOADER];
}

static void describe_members(const vmc_pool *pool, const struct cycle *cycle,
                             struct vmc_shared_cycle *report) {
    size_t waiting = 0, room = sizeof report->waiting_for / sizeof *report->waiting_for;
    for (unsigned slot = 0; slot < MAX_MEMBERS; slot++) {
        if (!set_has(&cycle->listed, slot) || !set_has(&cycle->pending, slot))
            continue;
        /* 0 would end the list; any other token reads as a VM that is not visible. */
        uint64_t token = pool->header->members[slot].token;
        if (waiting < room)
            report->waiting_for[waiting] = token ? token : UINT64_MAX;
        waiting++;
    }
    VMC_SET(report, VMC_SHARED_VMS, set_count(&cycle->listed));
    VMC_SET(report, VMC_SHARED_CONTRIBUTED, set_count(&cycle->listed) - waiting);
}

/* By difference, so the figures stay exact when one member finishes another's release. */
static void describe_outcome(const struct cycle *cycle, struct vmc_shared_cycle *report) {
    static const enum vmc_shared_figure freed[BLOCK_KINDS] = {
        [BLOCK_STRING] = VMC_SHARED_FREED_STRINGS,
        [BLOCK_CLASS] = VMC_SHARED_FREED_CLASSES,
        [BLOCK_VERSION] = VMC_SHARED_FREED_VERSIONS,
        [BLOCK_LOADER] = VMC_SHARED_FREED_LOADERS,
        [BLOCK_LOCK] = VMC_SHARED_FREED_LOCKS};
    for (int kind = BLOCK_FREE + 1; kind < BLOCK_KINDS; kind++)
        VMC_SET(report, freed[kind], cycle->before.count[kind] - cycle->after.count[kind]);
    uint64_t used_bytes = census_used_bytes(&cycle->after);
    VMC_SET(report, VMC_SHARED_FREED_BYTES, census_used_bytes(&cycle->before) - used_bytes);
    VMC_SET(report, VMC_SHARED_USED_AFTER_BYTES, used_bytes);
    VMC_SET(report, VMC_SHARED_CLASSES_AFTER_BYTES, class_bytes(&cycle->after));
    VMC_SET(report, VMC_SHARED_DATA_AFTER_BYTES, used_bytes - class_bytes(&cycle->after));
    /* Unknown if the date was set back meanwhile. */
    if (cycle->start_unix_ns <= cycle->end_unix_ns)
        VMC_SET(report, VMC_SHARED_WALL_NS, cycle->end_unix_ns - cycle->start_unix_ns);
    if (cycle->release_unix_ns <= cycle->end_unix_ns)
        VMC_SET(report, VMC_SHARED_RELEASE_NS, cycle->end_unix_ns - cycle->release_unix_ns);
}

struct vmc_shared_cycle report_describe_cycle(const vmc_pool *pool, const struct cycle *cycle) {
    static const enum vmc_shared_phase phases[STAGES] = {[STAGE_START] = VMC_PHASE_START,
                                                         [STAGE_CONTRIBUTION] =
                                                             VMC_PHASE_CONTRIBUTION,
                                                         [STAGE_RELEASE] = VMC_PHASE_RELEASE,
                                                         [STAGE_DONE] = VMC_PHASE_DONE};
    struct vmc_shared_cycle report = {.size = sizeof report,
                                      .reason = (uint16_t)cycle->reason,
                                      .phase = (uint16_t)phases[cycle->stage % STAGES],
                                      .start_ns = pacing_start_ns(cycle),
                                      .shared_id = cycle->id,
                                      .started_by = cycle->started_by};
    uint64_t used_bytes = census_used_bytes(&cycle->before);
    VMC_SET(&report, VMC_SHARED_SIZE_BYTES, pool_bytes(pool));
    VMC_SET(&report, VMC_SHARED_USED_BEFORE_BYTES, used_bytes);
    VMC_SET(&report, VMC_SHARED_CLASSES_BEFORE_BYTES, class_bytes(&cycle->before));
    VMC_SET(&report, VMC_SHARED_DATA_BEFORE_BYTES, used_bytes - class_bytes(&cycle->before));
    if (report.phase != VMC_PHASE_START)
        describe_members(pool, cycle, &report);
    if (report.phase == VMC_PHASE_DONE)
        describe_outcome(cycle, &report);
    return report;
}

void report_cycle(const vmc_pool *pool) {
    struct vmc_shared_cycle report = report_describe_cycle(pool, &pool->header->cycle);
    vmc_shared_publish_cycle(pool->shared, &report);
}
