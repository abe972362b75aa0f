#include "analysis/rule.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

const struct gap gap_no_agent = {"some checks need the agent",
                                 "Load the agent with `vmctop attach PID`, or start the program "
                                 "with `vmctop run`."};
const struct gap gap_not_published = {
    "some figures not published",
    "If its agent is from an earlier release, restart the program with the current one. "
    "Otherwise its runtime does not report them."};
const struct gap gap_gcs_not_visible = {"its GCs are not visible",
                                        "Start the program with `vmctop run`."};
const struct gap gap_no_gc = {"no GC seen yet", "Look again after the first GC."};
const struct gap gap_no_old_gc = {
    "no old GC seen yet",
    "Look again after an old collection. In a JVM, `jcmd PID GC.run` forces one, with a pause."};
const struct gap gap_too_early = {"too early to tell",
                                  "Look again later. A VM with no agent must be watched meanwhile, "
                                  "in the console or by `vmctop record`."};
const struct gap gap_not_recorded = {"some figures not recorded",
                                     "Record the VM with this release's `vmctop record`."};

const struct gap gap_not_logged = {
    "some figures not in the log",
    "`-Xlog:gc*,safepoint` logs the most, or on JDK 8 `-XX:+PrintGCDetails "
    "-XX:+PrintGCApplicationStoppedTime`. No log has the process's memory, threads or CPU: "
    "for those, run `vmctop explain PID` on its host."};

const struct gap *gap_of_agent_signal(const struct vm *vm) {
    if (vm_row_is_log_file(&vm->row))
        return &gap_not_logged;
    if (!vm->row.source)
        return &gap_not_recorded;
    /* Only one isolate of a process has the process's figures. */
    static const struct gap in_other_row = {"its process is judged apart",
                                            "See the VM with the same pid that has an RSS."};
    const struct vm_row *row = &vm->row;
    if (vm_row_has_agent(row) && !vm_row_is_dead(row) && isnan(row->rss_bytes) &&
        isnan(row->cpu_us))
        return &in_other_row;
    return vm_row_has_agent(&vm->row) ? &gap_not_published : &gap_no_agent;
}

__attribute__((format(printf, 3, 0))) static void append(char *text, size_t size,
                                                         const char *format, va_list arguments) {
    size_t length = strlen(text);
    if (length && length + 1 < size)
        text[length++] = ' ';
    vsnprintf(text + length, size - length, format, arguments);
}

void answer_evidence(struct answer *answer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(answer->evidence, sizeof answer->evidence, format, arguments);
    va_end(arguments);
}

void answer_advice(struct answer *answer, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    append(answer->advice, sizeof answer->advice, format, arguments);
    va_end(arguments);
}

enum outcome answer_found(struct answer *answer, enum severity severity, double since,
                          const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(answer->summary, sizeof answer->summary, format, arguments);
    va_end(arguments);
    answer->severity = severity;
    answer->since = since;
    return OUTCOME_FOUND;
}

struct cell_text answer_pid(const struct vm_row *row) {
    bool has_process = !vm_row_is_log_file(row) && !vm_row_is_dead(row) && !isnan(row->pid);
    return has_process ? unit_for_programs(UNIT_ID, row->pid) : (struct cell_text){"PID"};
}

enum outcome answer_unchecked(struct answer *answer, const struct gap *gap) {
    answer->gap = gap;
    return OUTCOME_UNCHECKED;
}
