#include "model/findings.h"

void finding_insert(struct vector *findings, const struct finding_row *finding) {
    void *copy = table_copy_row(&findings_table, finding);
    size_t at = findings->count;
    vector_add(findings, copy);
    for (; at > 0 && findings_table.compare(finding, findings->items[at - 1]) < 0; at--)
        findings->items[at] = findings->items[at - 1];
    findings->items[at] = copy;
}

struct finding_row *finding_find(const struct vector *findings, const char *id) {
    for (size_t i = 0; i < findings->count; i++) {
        struct finding_row *finding = findings->items[i];
        if (text_equals(finding->finding, id))
            return finding;
    }
    return NULL;
}

struct finding_row finding_of_row(const struct vm_row *vm) {
    return (struct finding_row){.time = vm->time,
                                .host = vm->host,
                                .vm = vm->vm,
                                .name = vm->name,
                                .pid = vm->pid,
                                .finding = vm->finding,
                                .severity = vm->severity,
                                .since = NAN,
                                .summary = vm->why};
}
