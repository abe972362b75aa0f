#include "source/gclog/life.h"

#include "common/hotspot/gclog_tokens.h"
#include "source/records.h"
#include "util/times.h"

enum {
    /* A safepoint's lines, and the GCs that it holds, follow each other more closely than this. */
    RELEASE_AFTER_NS = 50000000,
    /* Overlapping cycles log their first lines out of order by up to this many ids. */
    MAX_ID_STEP = 3,
    MAX_PAUSE_S = 30 * 24 * 3600
};

/* Time */

/* A log without dates is placed by when its JVM started, if that is known. */
static void place_clock(struct life *life) {
    struct tally *tally = &life->tally;
    const struct log_clock *clock = &life->clock;
    uint64_t offset_ns = log_clock_unix_offset_ns(clock);
    if (!log_clock_has_date(clock) && !isnan(life->jvm_start_time))
        offset_ns += (uint64_t)life->jvm_start_time * 1000000;
    tally->status.unix_offset_ns = offset_ns;
    tally->lacks_times = !clock->zero.kinds;
    tally->origin_ns = isnan(life->process_start_time)
                           ? log_clock_origin_ns(clock)
                           : (uint64_t)life->process_start_time * 1000000 - offset_ns;
}

static uint64_t bound_ns(const struct life *life, double bound) {
    if (!isfinite(bound) || life->tally.lacks_times)
        return bound < 0 ? 0 : UINT64_MAX;
    uint64_t ns = (uint64_t)fmin(fmax(bound, 0), 0x1p42) * 1000000;
    int64_t time_ns =
        (int64_t)(bound < TIME_RELATIVE_LIMIT_MS ? life->tally.origin_ns + ns
                                                 : ns - life->tally.status.unix_offset_ns);
    return time_ns < 0 ? 0 : (uint64_t)time_ns;
}

static uint64_t since_ns(const struct life *life) {
    return life->tally.lacks_times ? 0 : bound_ns(life, life->scope.since);
}

/* A time in milliseconds stands for all of that millisecond. */
static uint64_t until_ns(const struct life *life) {
    uint64_t ns = bound_ns(life, life->scope.until + 1);
    return ns - (ns > 0 && ns < UINT64_MAX);
}

/* Returns whether what began at that time counts. */
static bool enter_scope(struct life *life, uint64_t start_ns) {
    place_clock(life);
    uint64_t since = since_ns(life);
    if (start_ns < since)
        return false;
    bool is_later = start_ns > until_ns(life);
    if (is_later)
        life->later_time = fmin(life->later_time, records_time(&life->tally.status, start_ns));
    /* A JVM that logged before the scope and after it ran all through it. */
    if (is_later && life->clock.first_ns >= since)
        return false;
    if (!life->is_in_scope) {
        uint64_t first_ns =
            life->has_start ? log_clock_origin_ns(&life->clock) : life->clock.first_ns;
        first_ns = first_ns < start_ns ? first_ns : start_ns;
        life->tally.begin_ns = life->settled_ns = first_ns > since ? first_ns : since;
        /* Without the start, nothing tells what the heap held before the first GC. */
        if (!life->has_start || first_ns < since)
            life->joiner.allocated.base_bytes = life->joiner.allocated.eden_base_bytes = UINT64_MAX;
    }
    life->is_in_scope = true;
    return !is_later;
}

/* A running JVM that has yet to log a time has been quiet since its start. */
double life_first_time(const struct life *life) {
    return life->is_in_scope && !life->tally.lacks_times
               ? records_time(&life->tally.status, life->tally.begin_ns)
               : fmax(life->process_start_time,
                      isnan(life->process_start_time) ? NAN : life->scope.since);
}

double life_last_time(const struct life *life) {
    return life->is_in_scope && !life->tally.lacks_times
               ? records_time(&life->tally.status, life->clock.latest_ns)
               : NAN;
}

/* The row */

static void fill_allocation(struct life *life) {
    struct alloc_counter *allocated = &life->joiner.allocated;
    enum collector_kind kind = life->facts.collector.kind;
    allocated->known = kind != COLLECTOR_SHENANDOAH && (kind != COLLECTOR_Z || life->has_reclaimed);
    VMC_FORGET(&life->tally.gauges, VMC_GAUGE_ALLOCATED_BYTES);
    /* What was allocated since the latest GC is not in the log. */
    if (VMC_KNOWS(&life->tally.totals, VMC_HEAP_AFTER_BYTES))
        alloc_counter_set_gauge(allocated, &life->tally.gauges, kind == COLLECTOR_Z);
}

static void fill_lost_time(struct life *life) {
    struct vmc_gauges *gauges = &life->tally.gauges;
    const struct lost_time *lost = &life->joiner.lost;
    if (life->has_safepoints) {
        VMC_SET(gauges, VMC_GAUGE_SAFEPOINT_SYNC_NS, lost->sync_ns);
        VMC_SET(gauges, VMC_GAUGE_SAFEPOINT_NS, lost->safepoint_ns);
        VMC_SET(gauges, VMC_GAUGE_VM_OPERATION_NS, lost->operation_ns + life->unnamed_operation_ns);
    }
    VMC_FORGET(gauges, VMC_GAUGE_STALL_NS);
    VMC_FORGET(gauges, VMC_GAUGE_STALLS);
    if (life->facts.collector.kind != COLLECTOR_SHENANDOAH || life->has_pacing) {
        VMC_SET(gauges, VMC_GAUGE_STALL_NS, lost->stall_ns);
        VMC_SET(gauges, VMC_GAUGE_STALLS, lost->stalls);
    }
    const struct vm_operation *costliest = lost_time_costliest(lost);
    struct vmc_note note = costliest ? lost_time_note(costliest) : (struct vmc_note){0};
    records_fill_operation(life->tally.vm, costliest ? &note : NULL, &life->tally.status);
}

void life_fill_totals(struct life *life) {
    static const enum vmc_gauge limits[] = {VMC_GAUGE_HEAP_MAX_BYTES,  VMC_GAUGE_OLD_MAX_BYTES,
                                            VMC_GAUGE_YOUNG_MAX_BYTES, VMC_GAUGE_HEAP_MIN_BYTES,
                                            VMC_GAUGE_META_MAX_BYTES,  VMC_GAUGE_REGION_BYTES};
    struct vmc_gauges *gauges = &life->tally.gauges;
    struct vm *vm = life->tally.vm;
    for (size_t i = 0; i < COUNT_OF(limits); i++) {
        VMC_FORGET(gauges, limits[i]);
        VMC_COPY(gauges, limits[i], &life->facts.limits, limits[i]);
    }
    if (life->parser.region_bytes)
        VMC_SET(gauges, VMC_GAUGE_REGION_BYTES, life->parser.region_bytes);
    if (life->code_cache_overflows)
        VMC_SET(gauges, VMC_GAUGE_CODE_FULL_COUNT, life->code_cache_overflows);
    fill_allocation(life);
    fill_lost_time(life);
    tally_fill_totals(&life->tally);
    if (life_lacks_cycles(life))
        tally_forget_totals(&life->tally);
    vm->row.lost_records = (double)life->missing_cycles;
    vm->log.lacks_times = !life->clock.zero.kinds && life->has_ids;
    vm->log.longest_pause_time = life->tally.totals.pauses ? life->tally.longest_pause_time : NAN;
}

static void fill_row(struct life *life, uint64_t time_ns) {
    life_fill_totals(life);
    tally_fill_time(&life->tally, time_ns);
    life->tally.vm->log.first_time = life_first_time(life);
    tally_fill_window(life->tally.vm);
    vm_finish_row(life->tally.vm, tally_other_stopped_pct(life->tally.vm, NAN));
    /* The series needed some uptime, but the row shows only a true one. */
    struct vm_row *row = &life->tally.vm->row;
    bool has_uptime = life->has_start || stamp_has(&life->clock.zero, STAMP_UPTIME);
    if (!isnan(life->process_start_time))
        return;
    row->start_time = has_uptime && !life->tally.lacks_times
                          ? records_time(&life->tally.status, life->tally.origin_ns)
                          : NAN;
    row->uptime_s = has_uptime ? row->uptime_s : NAN;
}

static void take_sample(struct life *life, uint64_t time_ns) {
    fill_row(life, time_ns);
    life->sampled_ns = time_ns;
    if (life->scope.on_sample)
        life->scope.on_sample(life->scope.context, life->tally.vm);
}

/* Call before adding what ran from `start_ns` to `end_ns`. After a quiet time one more sample marks
 * where the window begins, or the rules would spread a long pause over all of that time. */
static void sample_before(struct life *life, uint64_t start_ns, uint64_t end_ns) {
    static const uint64_t window_ns = VMC_WINDOW_S * VMC_NS_PER_S;
    if (!life->takes_samples || life->tally.lacks_times || end_ns < life->sampled_ns + VMC_NS_PER_S)
        return;
    /* A log that begins with the VM needs no sample of zeros. */
    if (life->settled_ns > life->sampled_ns && life->settled_ns > life->tally.origin_ns)
        take_sample(life, life->settled_ns);
    uint64_t quiet_ns = end_ns - window_ns < start_ns ? end_ns - window_ns : start_ns;
    if (quiet_ns > life->settled_ns + VMC_NS_PER_S && !life->joiner.pending_count)
        take_sample(life, life->settled_ns = quiet_ns);
}

static void settle(struct life *life, uint64_t time_ns) {
    life->settled_ns = time_ns > life->settled_ns ? time_ns : life->settled_ns;
}

void life_stop_sampling(struct life *life) {
    uint64_t end_ns = (uint64_t)fmin(time_now_ms(), life->scope.until) * 1000000 -
                      life->tally.status.unix_offset_ns;
    if (life->is_in_scope && end_ns > life->settled_ns) {
        life->sampled_ns -= life->sampled_ns ? VMC_NS_PER_S : 0;
        sample_before(life, end_ns, end_ns);
    }
    life->takes_samples = false;
}

void life_fill_last_row(struct life *life) {
    place_clock(life);
    bool is_cut = !isnan(life->later_time);
    uint64_t end_ns = is_cut ? until_ns(life) : life->clock.latest_ns;
    end_ns = end_ns > life->settled_ns ? end_ns : life->settled_ns;
    sample_before(life, end_ns, end_ns);
    life->tally.vm->row.state = life->facts.has_exited && !is_cut ? STATE_EXITED : STATE_UNKNOWN;
    if (life->open_pause_ns && !is_cut && !life->facts.has_exited && !life->tally.lacks_times &&
        life->open_pause_ns <= end_ns) {
        life->tally.vm->row.pause_running_us = (double)(end_ns - life->open_pause_ns) / 1000;
        life->tally.vm->activity.died_in_pause = true;
    }
    fill_row(life, end_ns);
}

/* Cycles and events */

static void on_cycle(void *context, const struct vmc_cycle *joined, const uint64_t *pause_ns,
                     size_t pauses) {
    struct life *life = context;
    struct vmc_cycle cycle = *joined;
    struct alloc_counter *allocated = &life->joiner.allocated;
    bool has_id = life->format == FORMAT_UNIFIED || life->jdk8.has_ids;
    if (cycle.start_ns > until_ns(life) ||
        (has_id && cycle.value[VMC_GC_ID] >= life->scope.id_limit))
        return;
    if (!has_id)
        VMC_FORGET(&cycle, VMC_GC_ID);
    facts_infer_limits(&life->facts, &cycle);
    VMC_COPY(&cycle, VMC_HEAP_MAX_BYTES, &life->facts.limits, VMC_GAUGE_HEAP_MAX_BYTES);
    VMC_COPY(&cycle, VMC_OLD_MAX_BYTES, &life->facts.limits, VMC_GAUGE_OLD_MAX_BYTES);
    if (life->facts.collector.is_concurrent && allocated->base_bytes == UINT64_MAX &&
        VMC_KNOWS(&cycle, VMC_HEAP_AFTER_BYTES))
        allocated->base_bytes = cycle.value[VMC_HEAP_AFTER_BYTES] + allocated->counted_bytes;
    double seq = life->scope.numbers_cycles ? (double)life->tally.totals.cycles : NAN;
    tally_add_cycle(&life->tally, &cycle, pause_ns, pauses, seq);
    settle(life, vmc_cycle_end_ns(&cycle));
}

static void count_shortage(struct life *life, enum vmc_memory memory) {
    struct vmc_shortage *shortage = &life->tally.status.shortages[memory];
    uint64_t now_ns = life->clock.latest_ns;
    /* The log and the program's output may each report the same error. */
    for (int kind = 0; kind < VMC_MEMORIES; kind++)
        if (life->tally.status.shortages[kind].last_ns == now_ns)
            return;
    shortage->first_ns = shortage->count ? shortage->first_ns : now_ns;
    shortage->last_ns = now_ns;
    shortage->count++;
}

static void count_missing(struct life *life, uint64_t cycles) {
    if (life->is_in_scope && isnan(life->later_time))
        life->missing_cycles += cycles;
}

static void note_id(struct life *life, uint64_t id) {
    if (life->has_ids && id <= life->highest_id) {
        life->seen_ids |= life->highest_id - id < 64 ? UINT64_C(1) << (life->highest_id - id) : 0;
        return;
    }
    uint64_t step = id - life->highest_id;
    /* A file's first line may be of a marking that began long before. CMS and JDK 8 give some ids
     * to GCs that never run. */
    bool is_first = !life->has_ids || (life->highest_id == life->first_id && !life->has_start &&
                                       !life->tally.totals.cycles && !life->joiner.pending_count);
    bool skips_ids = life->format == FORMAT_JDK_8 || life->facts.collector.kind == COLLECTOR_CMS;
    if (is_first || step > MAX_ID_STEP || skips_ids) {
        count_missing(life, is_first || step <= MAX_ID_STEP ? 0 : step - 1);
        life->follows_gap |= !is_first && step > MAX_ID_STEP;
        life->seen_ids = UINT64_MAX;
    } else {
        static const uint64_t awaited = (1 << MAX_ID_STEP) - 1;
        life->seen_ids = life->seen_ids << step | 1;
        count_missing(life, (uint64_t)__builtin_popcountll(~(life->seen_ids | awaited)));
        life->seen_ids |= ~awaited;
    }
    life->first_id = life->has_ids ? life->first_id : id;
    life->highest_id = id;
    life->has_ids = true;
}

bool life_lacks_cycles(const struct life *life) {
    return life->highest_id > life->first_id + JOINER_MAX_PENDING / 4 && !life->has_pauses;
}

static uint64_t start_of(const struct log_event *event) {
    if (event->kind != LOG_SAFEPOINT)
        return event->cycle.start_ns;
    return event->time_ns - event->length_ns - event->cycle.value[VMC_SAFEPOINT_NS];
}

/* Without stamps, each pause follows the one before at once. */
static void invent_times(struct life *life, struct log_event *event) {
    uint64_t length_ns = event->time_ns - start_of(event);
    log_clock_advance(&life->clock, event->kind == LOG_PAUSE ? length_ns : 0);
    event->time_ns = life->clock.now_ns;
    event->cycle.start_ns = event->progress.update.start_ns = event->time_ns - length_ns;
    /* The length of a cycle's last phase says nothing of the cycle's. */
    event->progress.extends = false;
}

static void note_event(struct life *life, const struct log_event *event) {
    life->has_safepoints |= event->kind == LOG_SAFEPOINT;
    life->has_pacing |= event->kind == LOG_PACING;
    life->has_reclaimed |= event->progress.reclaimed_bytes > 0;
    life->joiner.config.logs_stalls = life->has_pacing || life->facts.collector.kind == COLLECTOR_Z;
    life->has_doubles |=
        event->kind == LOG_PAUSE && joiner_has_emitted(&life->joiner, &event->cycle);
    /* JDK 8 does not name its operations. */
    if (event->kind == LOG_SAFEPOINT && !*event->operation && !life->joiner.lost.open_pause_ns &&
        life->format == FORMAT_JDK_8)
        life->unnamed_operation_ns += event->length_ns;
    /* The JVM survives some failures to start a thread. */
    if (event->kind == LOG_EXHAUSTED && event->memory != VMC_MEMORY_THREADS)
        count_shortage(life, event->memory);
}

/* The window must not take the time of missing GCs for a quiet one. */
static void close_gap(struct life *life, uint64_t time_ns) {
    life->follows_gap = false;
    if (time_ns <= life->settled_ns)
        return;
    joiner_release(&life->joiner, time_ns);
    life->tally.vm->log.gap_end_time = records_time(&life->tally.status, time_ns);
    if (life->takes_samples && !life->tally.lacks_times)
        take_sample(life, life->settled_ns = time_ns);
}

static void add_event(void *context, struct log_event *event) {
    struct life *life = context;
    if (event->time_ns - start_of(event) > MAX_PAUSE_S * VMC_NS_PER_S) {
        life->misread_lines++;
        return;
    }
    /* The ids show what was dropped, and the cycles that it cut still count. */
    if (event->kind == LOG_GAP)
        return;
    if (!life->clock.zero.kinds)
        invent_times(life, event);
    uint64_t start_ns = start_of(event);
    life->has_pauses |= event->kind == LOG_PAUSE || event->progress.ends;
    life->open_pause_ns = event->kind == LOG_PAUSE ? 0 : life->open_pause_ns;
    /* The CPU time is that of a pause before. */
    bool is_wanted =
        event->kind == LOG_CPU
            ? life->is_in_scope
            : enter_scope(life, start_ns) || (life->scope.finishes_cycles && life->is_in_scope);
    if (event->kind == LOG_PAUSE && life->format == FORMAT_JDK_8)
        note_id(life, event->cycle.value[VMC_GC_ID]);
    if (!is_wanted)
        return;
    if (event->kind != LOG_CPU) {
        /* The joiner can hold only a few cycles open for their pauses. */
        bool is_overdue = event->progress.begins && !life->has_safepoints;
        joiner_release(&life->joiner, is_overdue ? UINT64_MAX : start_ns - RELEASE_AFTER_NS);
        sample_before(life, start_ns, event->time_ns);
    }
    if (life->follows_gap && event->kind != LOG_CPU)
        close_gap(life, start_ns);
    note_event(life, event);
    joiner_add_event(&life->joiner, event);
    if (event->kind == LOG_SAFEPOINT || event->kind == LOG_STALL || event->kind == LOG_PACING)
        settle(life, event->time_ns);
}

/* Lines */

static void adopt_facts(struct life *life) {
    const struct jvm_facts *facts = &life->facts;
    struct vm *vm = life->tally.vm;
    struct collector collector = facts->collector;
    /* Any collector that can go unrecognised for long has two plain generations. */
    collector.has_contiguous_spaces |= collector.kind == COLLECTOR_OTHER;
    life->parser.collector = life->joiner.config.collector = collector;
    if (VMC_KNOWS(&facts->limits, VMC_GAUGE_REGION_BYTES))
        life->parser.region_bytes = facts->limits.value[VMC_GAUGE_REGION_BYTES];
    vm->row.collector = collector.name ? collector.name : vm->row.collector;
    if (*facts->version && !vm->row.version)
        vm->row.version = texts_intern(&vm->texts, facts->version, sizeof facts->version);
}

struct life *life_new(struct vm *vm, struct fleet *fleet, const struct life_scope *scope) {
    struct life *life = xcalloc(1, sizeof *life);
    life->scope = *scope;
    life->tally = (struct tally){.vm = vm, .fleet = fleet};
    life->takes_samples = fleet && !scope->lists_cycles;
    life->process_start_time = life->jvm_start_time = life->later_time = NAN;
    life->parser.counts_regions = true;
    life->jdk8 = (struct jdk8_parser){
        .clock = &life->clock, .unified = &life->parser, .emit = add_event, .context = life};
    joiner_init(
        &life->joiner,
        &(struct joiner_config){.emits_partial_cycles = true, .emit = on_cycle, .context = life});
    adopt_facts(life);
    return life;
}

void life_expect_collector(struct life *life, const char *name) {
    facts_set_collector(&life->facts, collector_named(name)->kind);
    adopt_facts(life);
}

static bool starts_file(const char *message) {
    return is_digit(*message) && strstr(message, " GC log file created ");
}

bool life_is_over_at(const struct life *life, const struct log_line *line) {
    if (life->has_ids && line->format != life->format &&
        (line->has_id || line->format == FORMAT_JDK_8))
        return true;
    if (line->is_startup && !life->expects_banner) {
        const char *at = line->message;
        bool names_collector = line->format == FORMAT_JDK_8 || take(&at, "Using ");
        if ((life->has_ids && (names_collector || line->format == life->format)) ||
            life->facts.has_exited || (names_collector && life->facts.names_collector))
            return true;
    }
    /* A thread may write its line late, but not by half of the JVM's life. */
    if (stamp_has(&line->stamp, STAMP_UPTIME) && stamp_has(&life->clock.zero, STAMP_UPTIME)) {
        double behind_s = -log_clock_lead_s(&life->clock, &line->stamp);
        return behind_s > 1 && behind_s > fmin(60, (double)line->stamp.ns[STAMP_UPTIME] / 1e9);
    }
    return line->has_id && life->has_ids && !life->facts.collector.is_concurrent &&
           ((line->id == 0 && life->highest_id > MAX_ID_STEP) ||
            (line->id + JOINER_REMEMBERED_IDS < life->highest_id &&
             !joiner_is_open(&life->joiner, line->id)));
}

/* Whether a line that gave no event looks like one that must. */
static bool is_misread(const struct log_line *line) {
    const char *at = line->after_id, *tags = line->tags;
    if (!line->has_id)
        return strstr(at, "GC(") && strstr(at, "M->") && strstr(at, "ms");
    if (line->is_debug)
        return false;
    if (!take(&at, "Pause "))
        return strstr(at, "M->") && strstr(at, "ms");
    return (tags && take(&tags, "gc") && *tags != ',') || strstr(at, "M->");
}

static bool begins_pause(const struct log_line *line) {
    const char *at = line->after_id, *tags = line->tags;
    return line->has_id && take(&at, "Pause ") &&
           (tags ? take(&tags, "gc,start") : *at && at[strlen(at) - 1] == ')');
}

/* What the JVM prints to its standard output or error has no time, and follows the latest line. */
static void read_output(struct life *life, const char *message) {
    enum vmc_memory memory;
    bool is_shortage = facts_find_shortage(message, &memory);
    if (!(is_shortage || facts_is_code_cache_full(message)) || !life->clock.now_ns ||
        !enter_scope(life, life->clock.latest_ns))
        return;
    if (is_shortage) {
        count_shortage(life, memory);
    } else {
        life->code_cache_overflows += life->code_cache_full_ns != life->clock.latest_ns;
        life->code_cache_full_ns = life->clock.latest_ns;
    }
}

static void read_unified(struct life *life, const struct log_line *line) {
    struct log_event event;
    bool is_proved = line->format == FORMAT_UNIFIED;
    struct log_clock before = life->clock;
    log_clock_set(&life->clock, &line->stamp);
    if (line->has_id && (!life->has_ids || line->id != life->highest_id)) {
        life->has_start |= !life->has_ids && line->id == 0;
        note_id(life, line->id);
    }
    if (log_parser_read_message(&life->parser, life->clock.now_ns, line->message, &event)) {
        add_event(life, &event);
        return;
    }
    life->misread_lines += is_misread(line);
    if (begins_pause(line) && !life->open_pause_ns)
        life->open_pause_ns = life->clock.now_ns;
    if (!is_proved)
        life->clock = before;
}

static void read_jdk8(struct life *life, const struct log_line *line) {
    /* The parser takes the JVM's own stamps from where they stand. */
    if (line->format == FORMAT_JDK_8 && stamp_has(&line->stamp, STAMP_RECEIVED))
        log_clock_set(&life->clock, &line->stamp);
    life->jdk8.broken_entries = 0;
    jdk8_parser_read(&life->jdk8, line->message);
    life->misread_lines += life->jdk8.broken_entries;
    if (line->format == FORMAT_JDK_8 && log_clock_lead_s(&life->clock, &line->stamp) > 0)
        log_clock_set(&life->clock, &line->stamp);
}

void life_add_line(struct life *life, const struct log_line *line) {
    struct jvm_facts *facts = &life->facts;
    /* Shenandoah on JDK 8 begins with some lines of the unified log. */
    if (life->format == FORMAT_UNPROVED ||
        (!life->has_ids && (line->has_id || line->format == FORMAT_JDK_8)))
        life->format = line->format;
    life->has_start |= line->is_startup && !life->expects_banner;
    life->expects_banner = starts_file(line->message);
    if (line->format != FORMAT_UNPROVED && facts->has_exited &&
        log_clock_lead_s(&life->clock, &line->stamp) > VMC_WINDOW_S)
        facts->has_exited = false;
    /* Nearly all lines are about one GC. */
    bool may_be_fact = !line->has_id || !VMC_KNOWS(&facts->limits, VMC_GAUGE_HEAP_MAX_BYTES);
    bool is_fact = may_be_fact && facts_read(facts, line);
    bool may_show_collector = !facts->is_collector_certain && line->format != FORMAT_UNPROVED &&
                              (line->has_id || line->format == FORMAT_JDK_8);
    if (may_show_collector)
        facts_infer_collector(facts, line->after_id);
    if (is_fact || may_show_collector)
        adopt_facts(life);
    if (life->format == FORMAT_JDK_8)
        read_jdk8(life, line);
    else
        read_unified(life, line);
    if (is_fact && line->is_decorated)
        log_clock_set(&life->clock, &line->stamp);
    if (is_fact && life->clock.now_ns)
        enter_scope(life, life->clock.now_ns);
    else if (line->format == FORMAT_UNPROVED)
        read_output(life, line->message);
}

void life_release(struct life *life) {
    const struct joiner *joiner = &life->joiner;
    jdk8_parser_flush(&life->jdk8, false);
    /* The Remark around such a GC is still to come, and has its time too. */
    if (!joiner->pending_count ||
        strcmp(joiner->pending[joiner->pending_count - 1].cycle.cause, CAUSE_CMS_REMARK) != 0)
        joiner_release(&life->joiner, UINT64_MAX);
}

void life_flush(struct life *life) {
    if (life->jdk8.open_count)
        life->open_pause_ns = life->jdk8.open[0].event.cycle.start_ns;
    count_missing(life, life->has_ids ? (uint64_t)__builtin_popcountll(~(life->seen_ids | 3)) : 0);
    life->seen_ids = UINT64_MAX;
    life->jdk8.broken_entries = 0;
    jdk8_parser_flush(&life->jdk8, true);
    life->misread_lines += life->jdk8.broken_entries;
    joiner_flush(&life->joiner);
}
