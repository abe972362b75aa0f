#include "source/gclog/life.h"

#include "common/hotspot/gclog_tokens.h"
#include "source/gclog/life_events.h"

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
    if (*facts->gc_flags && !vm->row.gc_flags)
        vm->row.gc_flags = texts_intern(&vm->texts, facts->gc_flags, sizeof facts->gc_flags);
}

struct life *life_new(struct vm *vm, struct fleet *fleet, const struct life_scope *scope) {
    struct life *life = xcalloc(1, sizeof *life);
    life->scope = *scope;
    life->tally = (struct tally){.vm = vm, .fleet = fleet};
    life->takes_samples = fleet && !scope->lists_cycles;
    life->process_start_time = life->jvm_start_time = life->later_time = NAN;
    life->parser.counts_regions = true;
    life->jdk8 = (struct jdk8_parser){
        .clock = &life->clock, .unified = &life->parser, .emit = life_add_event, .context = life};
    joiner_init(&life->joiner, &(struct joiner_config){.emits_partial_cycles = true,
                                                       .emit = life_add_cycle,
                                                       .context = life});
    adopt_facts(life);
    return life;
}

void life_expect_collector(struct life *life, const char *name) {
    facts_set_collector(&life->facts, collector_named(name)->kind);
    adopt_facts(life);
}

bool life_is_over_at(const struct life *life, const struct log_line *line) {
    if (life->ids.has_any && line->format != life->format &&
        (line->has_id || line->format == FORMAT_JDK_8))
        return true;
    if (line->is_startup && !life->expects_banner) {
        const char *at = line->message;
        bool names_collector = line->format == FORMAT_JDK_8 || take(&at, "Using ");
        if ((life->ids.has_any && (names_collector || line->format == life->format)) ||
            life->facts.has_exited || (names_collector && life->facts.names_collector))
            return true;
    }
    /* A thread may write its line late, but not by half of the JVM's life. */
    if (stamp_has(&line->stamp, STAMP_UPTIME) && stamp_has(&life->clock.zero, STAMP_UPTIME)) {
        double behind_s = -log_clock_lead_s(&life->clock, &line->stamp);
        return behind_s > 1 && behind_s > fmin(60, (double)line->stamp.ns[STAMP_UPTIME] / 1e9);
    }
    return line->has_id && life->ids.has_any && !life->facts.collector.is_concurrent &&
           ((line->id == 0 && life->ids.highest > GC_IDS_MAX_STEP) ||
            (line->id + JOINER_REMEMBERED_IDS < life->ids.highest &&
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
        !life_enter_scope(life, life->clock.latest_ns))
        return;
    if (is_shortage) {
        life_count_shortage(life, memory);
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
    if (line->has_id && (!life->ids.has_any || line->id != life->ids.highest)) {
        life->has_start |= !life->ids.has_any && line->id == 0;
        life_note_id(life, line->id);
    }
    if (log_parser_read_message(&life->parser, life->clock.now_ns, line->message, &event)) {
        life_add_event(life, &event);
        return;
    }
    life->misread_lines += is_misread(line);
    if (line->has_id)
        dumps_read(&life->dumps, life->clock.now_ns, line->after_id);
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
        (!life->ids.has_any && (line->has_id || line->format == FORMAT_JDK_8)))
        life->format = line->format;
    life->has_start |= line->is_startup && !life->expects_banner;
    life->expects_banner = jdk8_starts_file(line->message);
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
        life_enter_scope(life, life->clock.now_ns);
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
    gc_ids_finish(&life->ids);
    life->jdk8.broken_entries = 0;
    jdk8_parser_flush(&life->jdk8, true);
    life->misread_lines += life->jdk8.broken_entries;
    joiner_flush(&life->joiner);
}
