#include "output/explanation.h"

#include "analysis/findings.h"
#include "analysis/rules/end.h"
#include "analysis/rules/heap.h"
#include "output/paragraph.h"
#include "util/alloc.h"
#include "util/text.h"
#include "util/times.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum {
    INDENT = 2,
    DETAIL_INDENT = 4
};

/* Unlike a table's cell this has the date, since a leak may be weeks old. */
static struct cell_text local_time(const char *prefix, double time_ms) {
    struct cell_text text = {""};
    if (isfinite(time_ms))
        snprintf(text.text, sizeof text.text, "%s%.20s", prefix,
                 unit_date_for_people(time_ms).text);
    return text;
}

bool explanation_covers(const struct vm *vm, const struct finding_row *earlier) {
    const struct finding_row *now = finding_find(&vm->findings, earlier->finding);
    return now && now->severity >= earlier->severity && !(now->since > earlier->time);
}

static bool has_earlier_findings(const struct vm *vm) {
    for (size_t i = 0; i < vm->log.earlier.count; i++)
        if (!explanation_covers(
                vm, ((const struct earlier_finding *)vm->log.earlier.items[i])->finding))
            return true;
    return false;
}

static void write_heading(FILE *out, const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    const char *state = vocabulary_name(&vm_state_words, row->state);
    size_t count = vm->findings.count;
    char verdict[32] = "no finding";
    if (count)
        snprintf(verdict, sizeof verdict, "%zu finding%s", count, count == 1 ? "" : "s");
    char pid[48] = "GC log";
    if (!isnan(row->pid) || !vm_row_is_log_file(row))
        snprintf(pid, sizeof pid, "pid %.20s", unit_for_people(UNIT_ID, row->pid).text);
    paragraph_format(out, 0, "%s (%s, %s%s): %s%s", row->name ? row->name : row->vm, pid,
                     state ? state : "last seen",
                     local_time(" at ", vm_row_is_dead(row) ? row->last_seen : row->time).text,
                     verdict, has_earlier_findings(vm) ? " at the end, and more earlier" : "");
}

/* For a log, this is the first that its reader wants to know, and nothing else shows it. */
static void write_overview(FILE *out, const struct vm *vm) {
    const struct vm_row *row = &vm->row;
    double span_s = (row->last_seen - vm->log.first_time) / 1000;
    char *text;
    size_t size;
    FILE *sentences = open_memstream(&text, &size);
    fprintf(sentences, "%s%s%s", row->collector ? row->collector : "HotSpot",
            row->version ? " on JDK " : "", row->version ? row->version : "");
    if (!isnan(row->heap_max_bytes))
        fprintf(sentences, ", with a heap of %s", BYTES_TEXT(row->heap_max_bytes));
    if (isnan(row->cycles))
        fprintf(sentences, ". The log lacks the GCs themselves");
    else
        fprintf(sentences, ". The log has %.0f GC%s, %.0f of them full", row->cycles,
                row->cycles == 1 ? "" : "s", row->full_cycles);
    if (!isnan(span_s))
        fprintf(sentences, ", in %s%s", SECONDS_TEXT(span_s),
                local_time(" from ", vm->log.first_time).text);
    if (row->pauses > 0) {
        fprintf(sentences, ". They paused it for %s", US_TEXT(row->pause_total_us));
        if (span_s > 0 && !(row->lost_records > 0))
            fprintf(sentences, " (%.1f%%)", fmin(100, percent(row->pause_total_us, span_s * 1e6)));
        fprintf(sentences, ", with a median of %s and at most %s%s", US_TEXT(row->pause_p50_us),
                US_TEXT(row->pause_max_us), local_time(" at ", vm->log.longest_pause_time).text);
    }
    if (!isnan(row->peak_live_bytes))
        fprintf(sentences, ". Old collections left up to %s", BYTES_TEXT(row->peak_live_bytes));
    if (vm->activity.died_in_pause)
        fprintf(sentences, ". It ends inside a pause");
    if (row->last_seen < TIME_RELATIVE_LIMIT_MS)
        fprintf(sentences, ". It has no dates, so times count from %s",
                isnan(row->uptime_s) ? "its first line" : "the JVM's start");
    fclose(sentences);
    paragraph_format(out, INDENT, "%s.", text);
    free(text);
}

static void write_finding(FILE *out, const struct vm *vm, const struct finding_row *finding,
                          bool is_earlier) {
    const char *severity = vocabulary_name(&severity_words, finding->severity);
    const struct finding_rule *rule = findings_rule(finding->finding);
    putc('\n', out);
    char *label = xasprintf("%s%s (%s%s):", is_earlier ? "Earlier, " : "", finding->finding,
                            severity ? severity : "-",
                            is_earlier ? local_time(", worst at ", finding->time).text
                                       : local_time(", since ", finding->since).text);
    paragraph_write_labelled(out, INDENT, label, finding->summary ? finding->summary : "-");
    free(label);
    if (rule)
        paragraph_write(out, DETAIL_INDENT, rule->meaning);
    paragraph_format(out, DETAIL_INDENT, "Evidence: %s",
                     finding->evidence ? finding->evidence : "It was not recorded.");
    if (finding->advice)
        paragraph_format(out, DETAIL_INDENT, "What to do: %s", heap_advice_to_show(vm, finding));
}

static bool asks_to_wait(const struct gap *gap) {
    return gap == &gap_too_early || gap == &gap_no_gc || gap == &gap_no_old_gc;
}

/* Writes the gap at `first` with all the rules that it blocks, and removes it from `gaps`. */
static void write_gap(FILE *out, const struct vm *vm, const struct gap **gaps, size_t first) {
    const struct gap *gap = gaps[first];
    char ids[FINDING_RULES * 32] = "";
    for (size_t i = first; i < FINDING_RULES; i++) {
        if (gaps[i] != gap)
            continue;
        size_t length = strlen(ids);
        snprintf(ids + length, sizeof ids - length, "%s%s", length ? ", " : "",
                 finding_rules[i]->id);
        gaps[i] = NULL;
    }
    putc('\n', out);
    paragraph_format(out, INDENT, "Could not check %s: %s.", ids, gap->what);
    if (!((vm_row_is_dead(&vm->row) || vm_row_is_log_file(&vm->row)) && asks_to_wait(gap)))
        paragraph_write(out, DETAIL_INDENT, gap->remedy);
}

void explanation_write(FILE *out, struct vm *vm) {
    const struct gap *gaps[FINDING_RULES];
    size_t unchecked = findings_list_gaps(vm, gaps);
    write_heading(out, vm);
    if (vm_row_is_log_file(&vm->row) && !vm->is_analysed)
        write_overview(out, vm);
    if (vm_row_is_dead(&vm->row) && !findings_is_about_end(vm->row.finding) &&
        !vm_row_is_log_file(&vm->row))
        paragraph_format(out, INDENT, "Its end: %s.",
                         vm->findings.count || !vm->row.why ? end_describe(vm) : vm->row.why);
    else if (!vm->findings.count && !unchecked && !has_earlier_findings(vm))
        paragraph_write(out, INDENT, "It is healthy: every check that applies ran and passed.");
    for (size_t i = 0; i < vm->findings.count; i++)
        write_finding(out, vm, vm->findings.items[i], false);
    for (size_t i = 0; i < vm->log.earlier.count; i++) {
        const struct earlier_finding *earlier = vm->log.earlier.items[i];
        if (!explanation_covers(vm, earlier->finding))
            write_finding(out, vm, earlier->finding, true);
    }
    for (size_t i = 0; i < FINDING_RULES; i++)
        if (gaps[i])
            write_gap(out, vm, gaps, i);
}

void explanation_write_rules(FILE *out) {
    for (size_t i = 0; i < FINDING_RULES; i++) {
        const struct finding_rule *rule = finding_rules[i];
        fprintf(out, "%s### %s\n\n%s\n\nThe check: %s\n", i ? "\n" : "", rule->id, rule->meaning,
                rule->method);
    }
}
