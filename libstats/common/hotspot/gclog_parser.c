#include "gclog_parser.h"

#include "gclog_collectors.h"

static void copy_operation(const char *at, char operation[LOG_OPERATION_SIZE]) {
    size_t length = strcspn(at, "\"");
    length = length < LOG_OPERATION_SIZE ? length : LOG_OPERATION_SIZE - 1;
    memcpy(operation, at, length);
    operation[length] = '\0';
}

/* JDK 11 has a line at each end of a safepoint, and later releases have one in all. */
static bool parse_safepoint(struct log_parser *parser, const char *at, struct log_event *event) {
    uint64_t sync_ns, total_ns = 0;
    if (take(&at, "Entering safepoint region: ")) {
        copy_operation(at, parser->operation);
        return false;
    }
    if (take(&at, "Safepoint \"")) {
        copy_operation(at, event->operation);
        if (!take_through(&at, "Reaching safepoint: ") || !take_number(&at, &sync_ns))
            return false;
        if (take_through(&at, "Total: "))
            take_number(&at, &total_ns);
    } else if (take(&at, "Total time ") && take_through(&at, "stopped: ") &&
               take_duration(&at, &total_ns) && take_through(&at, "Stopping threads took: ") &&
               take_duration(&at, &sync_ns)) {
        copy_operation(parser->operation, event->operation);
        *parser->operation = '\0';
    } else {
        return false;
    }
    VMC_SET(&event->cycle, VMC_SAFEPOINT_NS, sync_ns);
    event->length_ns = total_ns > sync_ns ? total_ns - sync_ns : 0;
    return true;
}

/* These lines come from the program's own threads. */
static enum log_event_kind parse_shortage(const char *at, struct log_event *event) {
    if (take(&at, "Allocation Stall (") || take(&at, "Relocation Stall (")) {
        if (!parse_timing(at, event))
            return LOG_NOTHING;
        event->length_ns = event->cycle.value[VMC_WALL_NS];
        return LOG_STALL;
    }
    if (take(&at, "Out Of Memory ("))
        event->memory = VMC_MEMORY_HEAP;
    else if (take(&at, "Metaspace (") && strstr(at, ") allocation failed"))
        event->memory = take(&at, "class)") ? VMC_MEMORY_CLASS_SPACE : VMC_MEMORY_METASPACE;
    else if (take(&at, "Failed to start thread"))
        event->memory = VMC_MEMORY_THREADS;
    return event->memory == VMC_MEMORY_OTHER ? LOG_NOTHING : LOG_EXHAUSTED;
}

static enum log_event_kind parse_message(struct log_parser *parser, const char *at,
                                         struct log_event *event) {
    uint64_t number = 0;
    bool has_id = take_gc_id(&at, &number);
    enum log_event_kind shortage = parse_shortage(at, event);
    if (shortage != LOG_NOTHING)
        return shortage;
    if (has_id) {
        VMC_SET(&event->cycle, VMC_GC_ID, number);
    } else if (parse_safepoint(parser, at, event)) {
        return LOG_SAFEPOINT;
    } else if (strstr(at, "messages dropped")) {
        *parser = (struct log_parser){.collector = parser->collector,
                                      .counts_regions = parser->counts_regions,
                                      .region_bytes = parser->region_bytes};
        return LOG_GAP;
    }
    event->progress.update = event->cycle;
    if (parser->collector.kind == COLLECTOR_SHENANDOAH)
        return gclog_parse_shenandoah(parser, at, event);
    if (!has_id)
        return LOG_NOTHING;
    return parser->collector.kind == COLLECTOR_Z ? gclog_parse_zgc(parser, at, event)
                                                 : gclog_parse_generational(parser, at, event);
}

bool log_parser_read_message(struct log_parser *parser, uint64_t time_ns, const char *message,
                             struct log_event *event) {
    *event = (struct log_event){.time_ns = time_ns,
                                .cycle = {.size = sizeof event->cycle, .start_ns = time_ns}};
    event->kind = parse_message(parser, message, event);
    return event->kind != LOG_NOTHING;
}

bool log_parser_read_line(struct log_parser *parser, const char *line, struct log_event *event) {
    uint64_t time_ns = 0;
    if (!take(&line, "["))
        return false;
    bool has_time = take_number(&line, &time_ns) && take(&line, "ns");
    if (!take_through(&line, "]"))
        return false;
    if (take(&line, "[") || take(&line, " [")) {
        *event = (struct log_event){.kind = LOG_RECONFIGURED, .time_ns = time_ns};
        return true;
    }
    return has_time && take(&line, " ") && log_parser_read_message(parser, time_ns, line, event);
}
