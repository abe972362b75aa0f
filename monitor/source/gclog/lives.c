#include "source/gclog/lives.h"

#include "host/service_name.h"
#include "model/runtimes.h"
#include "source/records.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LIVES = 10000,
    /* Runs that a later line or file may go on with. Each takes about 60 KB. */
    MAX_OPEN_LIVES = 256,
    /* A file may begin with a late line of a cycle that has ended. */
    MAX_ID_LAG = 4,
    SAME_START_MS = 2000
};

struct run {
    struct life *life;
    uint64_t writer; /* a hash of who wrote its lines */
    const char *stem;
    bool is_selected;
    size_t last_file; /* the number of the latest file that it had lines in */
};

struct reading {
    const struct life_scope *scope;
    struct source_context *source;
    double done_bytes, total_bytes;
    struct fleet *fleet;
    struct vector *warnings;
    struct lives_result *result;

    struct vector runs; /* the open ones, the least recently begun first */
    struct run *latest; /* that had the previous line */
    size_t lives;
    struct gc_ids cut_ids; /* of the run closed last, if its start is missing */

    const struct log_entry *file;
    size_t file_number;
    size_t misread_lines;
    long first_misread_line;
};

static uint64_t hash_writer(const struct writer *writer) {
    if (!writer->name_length && !writer->pid)
        return 0;
    /* The host is left out, because a decorator and a prefix may differ about it. */
    return text_hash(text_hash(TEXT_HASH_START, writer->name, writer->key_length), &writer->pid,
                     sizeof writer->pid);
}

static void warn_of_gaps(struct reading *reading, const struct life *life) {
    const char *name = life->tally.vm->row.name;
    if (life->ids.missing)
        vector_add(reading->warnings, xasprintf("%s: the ids of its GCs skip %" PRIu64
                                                ", so a file or lines are missing",
                                                name, life->ids.missing));
    if (life_lacks_cycles(life))
        vector_add(
            reading->warnings,
            xasprintf("%s has details of GCs, but not the GCs themselves, which the tag gc logs",
                      name));
    if (life->has_doubles)
        vector_add(reading->warnings,
                   xasprintf("%s has some GC ids twice, and only the first counts; if several JVMs "
                             "write to it, add the decorators pid and tid",
                             name));
}

/* `cat gc.log*` puts the newest file first. */
static void warn_of_order(struct reading *reading, const struct life *life) {
    if (gc_ids_follow(&reading->cut_ids, &life->ids))
        vector_add(
            reading->warnings,
            xasprintf("%s seems to hold the parts of one run out of order, and each is shown "
                      "as a run; name the rotated files themselves",
                      life->tally.vm->row.name));
    reading->cut_ids = life->has_start ? (struct gc_ids){0} : life->ids;
}

static void close_run(struct reading *reading, struct run *run) {
    struct life *life = run->life;
    struct vm *vm = life->tally.vm;
    struct lives_result *result = reading->result;
    size_t misread_before = life->misread_lines;
    life_flush(life);
    reading->misread_lines += life->misread_lines - misread_before;
    if (run->is_selected) {
        result->later_time = fmin(result->later_time, life->later_time);
        result->lacks_times |= !life->clock.zero.kinds && life->ids.has_any;
        result->lacks_dates |= !log_clock_has_date(&life->clock) && life->ids.has_any;
    }
    /* Without stamps, a JVM that never collected has had nothing to bring it into the scope. */
    if (run->is_selected && (life->is_in_scope || !life->clock.now_ns)) {
        life_fill_last_row(life);
        warn_of_gaps(reading, life);
        warn_of_order(reading, life);
        vector_add(&reading->fleet->vms, vm);
    } else {
        vm_free(vm);
    }
    vector_remove(&reading->runs, run);
    reading->latest = reading->latest == run ? NULL : reading->latest;
    free(life);
    free(run);
}

static struct vm *new_vm(const struct reading *reading, const struct log_line *line) {
    const struct writer *writer = &line->writer;
    struct vm *vm = vm_new();
    char id[17];
    uint64_t hash = text_hash(reading->file->head.hash, &reading->lives, sizeof reading->lives);
    snprintf(id, sizeof id, "%016" PRIx64, hash);
    vm->row.vm = texts_intern(&vm->texts, id, sizeof id);
    vm->row.name = writer->name_length ? texts_intern(&vm->texts, writer->name, writer->name_length)
                                       : texts_intern(&vm->texts, reading->file->stem, SIZE_MAX);
    char service[SERVICE_NAME_SIZE];
    /* Syslog's prefix has a pid, unlike those of kubectl and Docker Compose. */
    if (writer->name_length && !writer->pid && vm->row.name)
        service_name_of_pod(vm->row.name, service);
    else
        service_name_of_log(vm->row.name ? vm->row.name : "", service);
    vm->row.service = texts_intern(&vm->texts, service, sizeof service);
    if (writer->host_length)
        vm->row.host = texts_intern(&vm->texts, writer->host, writer->host_length);
    vm->row.pid = writer->pid ? plausible(writer->pid) : NAN;
    vm->row.runtime = RUNTIME_HOTSPOT;
    vm->row.source = SOURCE_LOG;
    return vm;
}

static struct run *open_run(struct reading *reading, const struct log_line *line) {
    if (reading->runs.count == MAX_OPEN_LIVES)
        close_run(reading, reading->runs.items[0]);
    struct vm *vm = new_vm(reading, line);
    struct run *run = xcalloc(1, sizeof *run);
    run->is_selected = fleet_selects(reading->fleet, &vms_table, vm);
    run->life = life_new(vm, run->is_selected ? reading->fleet : NULL, reading->scope);
    run->writer = hash_writer(&line->writer);
    run->stem = reading->file->stem;
    reading->lives++;
    vector_add(&reading->runs, run);
    return run;
}

/* Returns how well a file that begins so would go on with the run, the lower the better, or NAN if
 * it cannot. */
static double distance_to(const struct run *run, const struct log_entry *file) {
    static const double other_name_s = 1e9;
    const struct log_head *head = &file->head;
    const struct life *life = run->life;
    const struct stamp *stamp = &head->stamp, *zero = &life->clock.zero;
    double lead_s = log_clock_lead_s(&life->clock, stamp);
    if (head->is_startup || life->facts.has_exited || head->format != life->format || lead_s < -1)
        return NAN;
    bool has_ids = head->has_id && life->ids.has_any;
    bool ids_follow =
        has_ids && ((head->id >= life->ids.highest && head->id <= life->ids.highest + 2) ||
                    joiner_is_open(&life->joiner, head->id));
    bool has_same_name = strcmp(run->stem, file->stem) == 0;
    static const unsigned both = 1U << STAMP_DATE | 1U << STAMP_UPTIME;
    if ((stamp->kinds & both) == both && (zero->kinds & both) == both) {
        /* The two starts differ as much as the two clocks' leads do. */
        struct stamp date = {1U << STAMP_DATE, {[STAMP_DATE] = stamp->ns[STAMP_DATE]}};
        if (fabs(log_clock_lead_s(&life->clock, &date) - lead_s) * 1000 > SAME_START_MS &&
            !(ids_follow && has_same_name))
            return NAN;
    } else if (!ids_follow &&
               (!has_same_name || (has_ids && head->id + MAX_ID_LAG < life->ids.highest))) {
        return NAN;
    }
    return fmax(lead_s, 0) + other_name_s * (!has_same_name + 2 * (has_ids && !ids_follow));
}

static struct run *find_run(struct reading *reading, uint64_t writer) {
    if (reading->latest && reading->latest->writer == writer)
        return reading->latest;
    for (size_t i = reading->runs.count; i-- > 0;) {
        struct run *run = reading->runs.items[i];
        if (run->writer == writer && (writer || run->last_file == reading->file_number))
            return run;
    }
    return NULL;
}

/* Where lines do not say who wrote them, the file's first ones must show it. */
static void place_file(struct reading *reading) {
    struct run *best = NULL;
    double least = INFINITY;
    for (size_t i = 0; i < reading->runs.count; i++) {
        struct run *run = reading->runs.items[i];
        double distance = run->writer ? NAN : distance_to(run, reading->file);
        if (distance < least) {
            least = distance;
            best = run;
        }
    }
    reading->latest = best;
    if (best)
        best->last_file = reading->file_number;
}

static bool read_line(void *context, char *text, long number) {
    struct reading *reading = context;
    struct log_line line;
    log_line_parse(text, &line);
    struct run *run = find_run(reading, hash_writer(&line.writer));
    /* The program's own lines have no pid among their decorators. */
    run = run || line.format != FORMAT_UNPROVED || line.writer.name ? run : reading->latest;
    /* A first line that has lost its stamps cannot be placed. */
    bool is_cut = number == 1 && !line.stamp.kinds && reading->file->head.stamp.kinds &&
                  !line.is_startup &&
                  (line.format != FORMAT_UNPROVED || strstr(line.message, "->"));
    bool begins =
        !is_cut && line.format != FORMAT_UNPROVED && (!run || life_is_over_at(run->life, &line));
    if (begins) {
        if (run)
            close_run(reading, run);
        run = open_run(reading, &line);
        run->life->expects_banner =
            line.is_startup && number <= 2 && !reading->file->head.is_startup;
    }
    size_t misread = is_cut;
    if (run && !is_cut) {
        misread = run->life->misread_lines;
        life_add_line(run->life, &line);
        misread = run->life->misread_lines - misread;
        run->last_file = reading->file_number;
        reading->latest = run;
    }
    reading->first_misread_line =
        misread && !reading->misread_lines ? number : reading->first_misread_line;
    reading->misread_lines += misread;
    return reading->lives <= MAX_LIVES;
}

static void warn_of_misread_lines(struct reading *reading) {
    size_t count = reading->misread_lines;
    char where[48] = "the last line";
    if (reading->first_misread_line)
        snprintf(where, sizeof where, "line %ld", reading->first_misread_line);
    if (count)
        vector_add(reading->warnings,
                   xasprintf("%s: %zu GC line%s not understood, %s %s", reading->file->label, count,
                             count == 1 ? " was" : "s were", count == 1 ? "at" : "the first at",
                             where));
    reading->misread_lines = 0;
    reading->first_misread_line = 0;
}

static bool report_progress(void *context, double bytes) {
    const struct reading *reading = context;
    return source_goes_on(reading->source, (reading->done_bytes + bytes) / reading->total_bytes);
}

bool lives_read(const struct log_set *set, const struct life_scope *scope,
                struct source_context *context, struct lives_result *result, struct error *error) {
    struct vector *warnings = &context->warnings;
    struct reading reading = {.scope = scope,
                              .source = context,
                              .fleet = context->fleet,
                              .warnings = warnings,
                              .result = result};
    for (size_t i = 0; i < set->entries.count; i++)
        reading.total_bytes += (double)((const struct log_entry *)set->entries.items[i])->bytes;
    *result = (struct lives_result){.later_time = NAN};
    for (size_t i = 0;
         i < set->entries.count && reading.lives <= MAX_LIVES && !context->is_cancelled; i++) {
        warn_of_misread_lines(&reading);
        reading.file = set->entries.items[i];
        reading.file_number = i + 1;
        place_file(&reading);
        if (!log_file_each_line(reading.file->path, UINT64_MAX, read_line, report_progress,
                                &reading, error))
            vector_add(warnings, xasprintf("%s: %s; the rest of the file is left out",
                                           reading.file->label, error_message(error).text));
        reading.done_bytes += (double)reading.file->bytes;
    }
    while (reading.runs.count)
        close_run(&reading, reading.runs.items[0]);
    vector_free(&reading.runs);
    warn_of_misread_lines(&reading);
    if (context->is_cancelled)
        return error_set(error, NULL, "cancelled");
    return reading.lives <= MAX_LIVES ||
           error_set(error, "read a part of it", "%s holds over 10,000 runs of a JVM",
                     reading.file->label);
}
