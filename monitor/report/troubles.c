#include "report/troubles.h"

#include "analysis/findings.h"
#include "analysis/rules/heap.h"
#include "model/secrets.h"
#include "output/explanation.h"
#include "report/html.h"

#include <stdlib.h>
#include <string.h>

enum {
    MAX_TEXT = 1024 /* above that of any rule, but a recording may have been edited */
};

int troubles_compare(const struct trouble *a, const struct trouble *b) {
    int order = (int)b->finding->severity - (int)a->finding->severity;
    return order ? order : a->is_over - b->is_over;
}

static int by_urgency(const void *left, const void *right) {
    const struct trouble *a = *(void *const *)left, *b = *(void *const *)right;
    int order = troubles_compare(a, b);
    return order ? order
                 : finding_position(a->finding->finding) - finding_position(b->finding->finding);
}

static void add_trouble(struct vector *troubles, struct trouble added) {
    for (size_t i = 0; i < troubles->count; i++) {
        struct trouble *kept = troubles->items[i];
        if (!text_equals(kept->finding->finding, added.finding->finding))
            continue;
        int order = troubles_compare(&added, kept);
        added.vms = kept->vms += added.vms;
        added.is_over = kept->is_over &= added.is_over;
        if (order < 0 || (order == 0 && added.finding->time > kept->finding->time))
            *kept = added;
        return;
    }
    vector_add(troubles, memcpy(xcalloc(1, sizeof added), &added, sizeof added));
}

void troubles_list(const struct service *service, struct vector *troubles) {
    for (size_t i = 0; i < service->vms.count; i++) {
        const struct vm *vm = service->vms.items[i];
        for (size_t k = 0; k < vm->findings.count; k++)
            add_trouble(troubles, (struct trouble){vm->findings.items[k], vm, service, .vms = 1});
        for (size_t k = 0; k < vm->log.earlier.count; k++) {
            const struct finding_row *finding =
                ((const struct earlier_finding *)vm->log.earlier.items[k])->finding;
            if (finding->severity > SEVERITY_INFO && !explanation_covers(vm, finding))
                add_trouble(troubles,
                            (struct trouble){finding, vm, service,
                                             .vms = !finding_find(&vm->findings, finding->finding),
                                             .is_over = true});
        }
    }
    if (troubles->count)
        qsort(troubles->items, troubles->count, sizeof(void *), by_urgency);
}

static void write_text(FILE *out, const struct vm_row *vm, const char *text) {
    char copy[MAX_TEXT];
    snprintf(copy, sizeof copy, "%s", text);
    secrets_cut(vm, copy);
    html_prose(out, copy);
}

static void write_occasion(FILE *out, const struct trouble *trouble) {
    const struct finding_row *finding = trouble->finding;
    html_write(out, "<p class=note><code>{}</code>", finding->finding);
    if (!isnan(finding->since))
        html_write(out, " since {}", VALUE(TIME, finding->since));
    if (finding != finding_find(&trouble->vm->findings, finding->finding) && !isnan(finding->time))
        html_write(out, " · as it stood at {}", VALUE(TIME, finding->time));
    if (trouble->service->vms.count > 1)
        fprintf(out, " · in %zu of its %zu VMs", trouble->vms, trouble->service->vms.count);
    if (!isnan(finding->pid))
        html_write(out, " · pid {}", VALUE(ID, finding->pid));
    fputs("</p>", out);
}

static void write_trouble(FILE *out, const struct trouble *trouble, bool has_new_advice) {
    const struct finding_row *finding = trouble->finding;
    const struct vm *vm = trouble->vm;
    const char *severity = vocabulary_name(&severity_words, finding->severity);
    const struct finding_rule *rule = findings_rule(finding->finding);
    fputs("<div class=finding><h4>", out);
    write_text(out, &vm->row, finding->summary ? finding->summary : finding->finding);
    html_write(out, " <span class=\"tag {}\">{}</span>", severity, severity);
    fputs(trouble->is_over ? " <span class=tag>has passed</span></h4>" : "</h4>", out);
    write_occasion(out, trouble);
    fputs("<p>", out);
    html_prose(out, rule ? rule->meaning : "");
    putc(' ', out);
    write_text(out, &vm->row, finding->evidence ? finding->evidence : "");
    fputs("</p>", out);
    if (finding->advice && has_new_advice) {
        fputs("<p class=advice><b>What to do:</b> ", out);
        write_text(out, &vm->row, heap_advice_to_show(vm, finding));
        fputs("</p>", out);
    }
    fputs("</div>\n", out);
}

void troubles_write(FILE *out, const struct vector *troubles, const char *anchor) {
    const struct trouble *first = troubles->items[0];
    html_write(out, "<article class=\"of-{}\"><h3><a href=\"#{}\">{}</a></h3><div>",
               vocabulary_name(&severity_words, first->finding->severity), anchor,
               first->service->name);
    const char *advice = NULL;
    for (size_t i = 0; i < troubles->count; i++) {
        const struct trouble *trouble = troubles->items[i];
        const char *next = heap_advice_to_show(trouble->vm, trouble->finding);
        write_trouble(out, trouble, !text_equals(advice, next));
        advice = next;
    }
    fputs("</div></article>\n", out);
}

void troubles_write_gaps(FILE *out, struct vm *vm) {
    const struct gap *gaps[FINDING_RULES];
    if (!findings_list_gaps(vm, gaps))
        return;
    fputs("<p class=note>Could not check", out);
    for (size_t first = 0, written = 0; first < FINDING_RULES; first++) {
        const struct gap *gap = gaps[first];
        for (size_t i = first; gap && i < FINDING_RULES; i++)
            if (gaps[i] == gap) {
                html_write(out, "{} {}",
                           i > first   ? ","
                           : written++ ? ";"
                                       : "",
                           finding_rules[i]->id);
                gaps[i] = NULL;
            }
        if (gap)
            html_write(out, " ({})", gap->what);
    }
    fputs(".</p>", out);
}
