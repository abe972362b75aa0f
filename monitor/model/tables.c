#include "model/tables.h"

#include "model/hold_table.h"
#include "model/memory.h"
#include "util/patterns.h"

#include <stdio.h>

const char *const state_names[STATES] = {"running", "in_gc", "stopped", "died", "exited"};
const char *const level_names[LEVELS] = {"ok", "warning", "critical"};
const char *const phase_names[PHASES] = {"start", "contribution", "release", "done"};
static const char *const severity_names[] = {"info", "warning", "critical"};
static const char *const basis_names[] = {"exact", "upper_bound"};
static const char *const verdict_names[] = {"leaking", "undersized", "oversized", "ok", "unknown"};
static const char *const type_names[CYCLE_TYPES] = {[VMC_TYPE_YOUNG] = "young",
                                                    [VMC_TYPE_MIXED] = "mixed",
                                                    [VMC_TYPE_FULL] = "full",
                                                    [VMC_TYPE_CONCURRENT] = "concurrent"};

static const char *const memory_space_names[VMC_MEMORIES] = {"other",       "heap",   "metaspace",
                                                             "class_space", "direct", "threads"};

const struct vocabulary vm_state_words = {state_names, STATES, STATE_UNKNOWN},
                        level_words = {level_names, LEVELS, LEVEL_UNKNOWN},
                        severity_words = {severity_names, COUNT_OF(severity_names), SEVERITY_NONE},
                        basis_words = {basis_names, COUNT_OF(basis_names), BASIS_UNKNOWN},
                        memory_space_words = {memory_space_names, VMC_MEMORIES, SPACE_NONE},
                        verdict_words = {verdict_names, COUNT_OF(verdict_names), VERDICT_UNKNOWN},
                        vmc_cycle_type_words = {type_names, CYCLE_TYPES, VMC_TYPE_UNKNOWN};

#define FIELD FIELD_ENTRY
#define ROW struct vm_row
static const struct field vm_fields[] = {
#include "model/vm_fields.def"
};
#undef ROW
#define ROW struct cycle_row
static const struct field cycle_fields[] = {
#include "model/cycle_fields.def"
};
#undef ROW
#define ROW struct alarm_row
static const struct field alarm_fields[] = {
#include "model/alarm_fields.def"
};
#undef ROW
#define ROW struct finding_row
static const struct field finding_fields[] = {
#include "model/finding_fields.def"
};
#undef ROW
#define ROW struct plan_row
static const struct field plan_fields[] = {
#include "model/plan_fields.def"
};
#undef ROW
#define ROW struct summary_row
static const struct field summary_fields[] = {
#include "model/summary_fields.def"
};
#undef ROW
#define ROW struct field_row
static const struct field field_fields[] = {
#include "model/field_fields.def"
};
#undef ROW
#define ROW struct pool_row
static const struct field pool_fields[] = {
#include "model/pool_fields.def"
};
#undef ROW
#define ROW struct shared_row
static const struct field shared_fields[] = {
#include "model/shared_gc_fields.def"
};
#undef ROW
#define ROW struct closure_row
static const struct field closure_fields[] = {
#include "model/closure_fields.def"
};
static const struct field vm_closure_fields[] = {
#include "model/closure_fields.def"
#include "model/member_fields.def"
};
#undef ROW
#define ROW struct contribution_row
static const struct field contribution_fields[] = {
#include "model/member_fields.def"
/* This comment keeps clang-format from sorting the two. */
#include "model/contribution_fields.def"
};

_Static_assert(COUNT_OF(vm_fields) <= TABLE_MAX_FIELDS, "raise TABLE_MAX_FIELDS");
_Static_assert(COUNT_OF(cycle_fields) <= TABLE_MAX_FIELDS, "raise TABLE_MAX_FIELDS");

enum level vm_row_concern(const struct vm_row *row) {
    if (row->alarm > LEVEL_OK)
        return row->alarm;
    if (vm_row_is_dead(row) || row->severity < SEVERITY_WARNING)
        return LEVEL_OK;
    return row->severity == SEVERITY_CRITICAL ? LEVEL_CRITICAL : LEVEL_WARNING;
}

bool vm_row_is_of_service(const struct vm_row *row, const char *globs) {
    return patterns_match_start(globs, vm_row_service(row));
}

bool vm_row_is_called(const struct vm_row *row, const char *globs) {
    return patterns_match(globs, row->name) || patterns_match_start(globs, row->service);
}

static struct row_key identify_vm(const void *row) {
    const struct vm_row *vm = row;
    return (struct row_key){vm->vm, vm->name, vm->pid, NAN};
}

static struct row_key identify_cycle(const void *row) {
    const struct cycle_row *cycle = row;
    return (struct row_key){cycle->vm, cycle->name, cycle->pid, cycle->seq};
}

static struct row_key identify_pool(const void *row) {
    const struct pool_row *pool = row;
    return (struct row_key){pool->pool_id, pool->pool, NAN, NAN};
}

static struct row_key identify_shared(const void *row) {
    const struct shared_row *shared = row;
    return (struct row_key){shared->pool_id, shared->pool, NAN, shared->shared_id};
}

static struct row_key identify_closure(const void *row) {
    return (struct row_key){((const struct closure_row *)row)->closure, NULL, NAN, NAN};
}

static struct row_key identify_alarm(const void *row) {
    const struct alarm_row *alarm = row;
    return (struct row_key){alarm->subject_id, alarm->subject, NAN, NAN};
}

/* Comparisons chain like this: the first that is not a tie decides. */
static int then(int order, int next) {
    return order ? order : next;
}

#define BY_NAME_THEN_ID(a, b)                                                                      \
    then(compare_texts((a)->name, (b)->name), compare_texts((a)->vm, (b)->vm))

/* Live VMs come first, the worst of them on top. Then come those that died, and then the other
 * ended ones, each with the latest first. */
static double worst_first(const void *row) {
    static const double after_any_time = 1e15;
    const struct vm_row *vm = row;
    if (!vm_row_is_dead(vm))
        return -(double)vm_row_concern(vm);
    return (vm->state == STATE_DIED ? 2 : 4) * after_any_time - fmax(vm->last_seen, -1);
}

static int most_paused_first(const void *left, const void *right) {
    const struct vm_row *a = left, *b = right;
    /* Compare whole percents, or healthy VMs would change places at every refresh. */
    int order = compare_numbers(-floor(a->gc_time_pct), -floor(b->gc_time_pct));
    return order ? order : BY_NAME_THEN_ID(a, b);
}

static int by_vm_then_gc_id(const void *left, const void *right) {
    const struct cycle_row *a = left, *b = right;
    int order = BY_NAME_THEN_ID(a, b);
    /* Only a log's cycles can lack both numbers, and they come before an agent's. */
    order =
        order ? order : !(isnan(a->gc_id) && isnan(a->seq)) - !(isnan(b->gc_id) && isnan(b->seq));
    order = order ? order : compare_numbers(a->gc_id, b->gc_id);
    return order ? order : then(compare_numbers(a->seq, b->seq), compare_numbers(a->time, b->time));
}

static struct row_key identify_finding(const void *row) {
    const struct finding_row *finding = row;
    return (struct row_key){finding->vm, finding->name, finding->pid, NAN};
}

/* An id is its rule's name with dashes. */
static bool is_id_of(const char *id, const char *name) {
    for (; *name && *id == (*name == '_' ? '-' : *name); name++)
        id++;
    return !*id && !*name;
}

int finding_position(const char *id) {
    static const char *const names[] = {
#define RULE(name) #name,
#include "model/finding_order.def"
#undef RULE
    };
    _Static_assert(COUNT_OF(names) <= 64, "a timeline has one bit for each rule");
    for (int position = 0; id && position < (int)COUNT_OF(names); position++)
        if (is_id_of(id, names[position]))
            return position;
    return -1;
}

/* An id that a later release recorded comes last. */
static int position_of(const char *id) {
    int position = finding_position(id);
    return position < 0 ? 64 : position;
}

static int by_vm_then_lead(const void *left, const void *right) {
    const struct finding_row *a = left, *b = right;
    int info_last = (a->severity <= SEVERITY_INFO) - (b->severity <= SEVERITY_INFO);
    int order = then(BY_NAME_THEN_ID(a, b), info_last);
    return order ? order : position_of(a->finding) - position_of(b->finding);
}

static int by_verdict(const void *left, const void *right) {
    const struct plan_row *a = left, *b = right;
    int order = then((int)a->verdict - (int)b->verdict, BY_NAME_THEN_ID(a, b));
    return then(order, compare_texts(a->service, b->service));
}

static int by_pool(const void *left, const void *right) {
    const struct pool_row *a = left, *b = right;
    return then(compare_texts(a->pool, b->pool), compare_texts(a->pool_id, b->pool_id));
}

static int by_start(const void *left, const void *right) {
    const struct shared_row *a = left, *b = right;
    return then(compare_times(a, b), compare_numbers(a->shared_id, b->shared_id));
}

/* The row "(the rest)" is in no pool, and comes last. */
static int by_closure(const void *left, const void *right) {
    const struct closure_row *a = left, *b = right;
    int order = !a->pool_id - !b->pool_id;
    if (!order)
        order = compare_texts(a->closure, b->closure);
    if (!order)
        order = compare_texts(a->pool, b->pool);
    if (!order)
        order = compare_texts(a->pool_id, b->pool_id);
    if (!order)
        order = compare_numbers(a->version, b->version);
    return order ? order : compare_numbers(a->closure_id, b->closure_id);
}

static int by_vm_then_closure(const void *left, const void *right) {
    const struct closure_row *a = left, *b = right;
    int order = BY_NAME_THEN_ID(a, b);
    return order ? order : by_closure(a, b);
}

static int by_contributor(const void *left, const void *right) {
    const struct contribution_row *a = left, *b = right;
    return BY_NAME_THEN_ID(a, b);
}

static bool show_upper_bound(const void *row, const struct field *field, struct cell_text *text) {
    const struct vm_row *vm = row;
    return field->offset == offsetof(struct vm_row, live_bytes) &&
           vm->live_basis == BASIS_UPPER_BOUND &&
           snprintf(text->text, sizeof text->text, "<%.30s",
                    unit_for_people(UNIT_BYTES, vm->live_bytes).text);
}

static bool show_plan(const void *row, const struct field *field, struct cell_text *text) {
    const struct plan_row *plan = row;
    if (field->offset == offsetof(struct plan_row, outgrows_from) ||
        field->offset == offsetof(struct plan_row, outgrows_by)) {
        *text = unit_day_for_people(field_number(field, row));
        return true;
    }
    /* Young GCs always leave a few survivors beside what an old collection measures. */
    return field->offset == offsetof(struct plan_row, peak_live_bytes) &&
           plan->peak_live_bytes > 1.05 * fmax(plan->measured_peak_bytes, 0) &&
           snprintf(text->text, sizeof text->text, "<%.30s",
                    unit_for_people(UNIT_BYTES, plan->peak_live_bytes).text);
}

static const struct field *vm_addend(const void *row, const struct field *field) {
    static const struct field pss = {.offset = offsetof(struct vm_row, pss_bytes)};
    const struct vm_row *vm = row;
    /* A sum of RSS would count the pages that forked workers share once for each worker. */
    if (field->offset == offsetof(struct vm_row, rss_bytes) && !isnan(vm->pss_bytes))
        return &pss;
    bool alive_only = field->total == TOTAL_SUM_ALIVE || field->total == TOTAL_MAX_ALIVE;
    return alive_only && vm_row_is_dead(vm) ? NULL : field;
}

static bool show_in_watched_unit(const void *row, const struct field *field,
                                 struct cell_text *text) {
    const struct alarm_row *alarm = row;
    const struct table *table = tables_find(alarm->table);
    const struct field *watched = table && alarm->field ? table_field(table, alarm->field) : NULL;
    if (field->unit != UNIT_REAL || !watched)
        return false;
    *text = unit_for_people(watched->unit, field_number(field, row));
    return true;
}

const struct table vms_table = {
    "vms",
    TABLE_STATE,
    SUBJECT_VM,
    TABLE_FIELDS(vm_fields, struct vm_row),
    .brief_keys =
        "name,pid,source,state,alarm,collector,live_bytes,heap_max_bytes,old_after_gc_pct,"
        "gc_time_pct,stopped_time_pct,cycles,pause_max_us,rss_bytes,why",
    .identify = identify_vm,
    .rank = worst_first,
    .compare = most_paused_first,
    .show = show_upper_bound,
    .addend = vm_addend};

const struct table cycles_table = {
    "cycles",
    TABLE_CYCLES,
    SUBJECT_VM,
    TABLE_FIELDS(cycle_fields, struct cycle_row),
    .brief_keys = "time,name,pid,gc_id,type,pause_us,heap_before_bytes,heap_after_bytes,"
                  "major_faults,cause",
    .identify = identify_cycle,
    .compare = by_vm_then_gc_id};

const struct table pools_table = {
    "pools",
    TABLE_STATE,
    SUBJECT_POOL,
    TABLE_FIELDS(pool_fields, struct pool_row),
    .brief_keys = "pool,user,size_bytes,used_bytes,used_pct,watermark_pct,vms,phase",
    .identify = identify_pool,
    .compare = by_pool};

const struct table shared_table = {
    "shared",
    TABLE_CYCLES,
    SUBJECT_POOL,
    TABLE_FIELDS(shared_fields, struct shared_row),
    .brief_keys = "time,pool,shared_id,reason,phase,wall_us,freed_bytes,waiting_for",
    .identify = identify_shared,
    .compare = by_start};

const struct table closures_table = {
    "closures",
    TABLE_STATE,
    SUBJECT_CLOSURE,
    TABLE_FIELDS(closure_fields, struct closure_row),
    .brief_keys = "closure,version,pool,closure_id,created_count,created_bytes,copied_count,"
                  "copied_bytes,mapped_count,mapped_bytes,deleted_count,deleted_bytes",
    .identify = identify_closure,
    .compare = by_closure};

const struct table alarms_table = {"alarms",
                                   TABLE_EVENTS,
                                   SUBJECT_ANY,
                                   TABLE_FIELDS(alarm_fields, struct alarm_row),
                                   .brief_keys =
                                       "time,level,alarm,subject,field,value,threshold,summary",
                                   .identify = identify_alarm,
                                   .compare = compare_times,
                                   .show = show_in_watched_unit};

const struct table findings_table = {"findings",
                                     TABLE_STATE,
                                     SUBJECT_VM,
                                     TABLE_FIELDS(finding_fields, struct finding_row),
                                     .brief_keys = "name,pid,finding,severity,since,summary",
                                     .identify = identify_finding,
                                     .compare = by_vm_then_lead};

const struct table plan_table = {"plan",
                                 TABLE_COMPUTED,
                                 SUBJECT_VM,
                                 TABLE_FIELDS(plan_fields, struct plan_row),
                                 .brief_keys = "name,pid," PLAN_BRIEF_KEYS,
                                 .compare = by_verdict,
                                 .show = show_plan};

const struct table fields_table = {"fields", TABLE_STATIC,
                                   TABLE_FIELDS(field_fields, struct field_row),
                                   .brief_keys = "table,key,unit,description"};

static int by_time_paused(const void *left, const void *right) {
    const struct summary_row *a = left, *b = right;
    int order = compare_numbers(-a->pause_total_us, -b->pause_total_us);
    order = order ? order : compare_texts(a->name, b->name);
    order = order ? order : compare_texts(cycle_type_name(a->type), cycle_type_name(b->type));
    return order ? order : compare_texts(a->cause, b->cause);
}

const struct table summary_table = {"summary", TABLE_FIELDS(summary_fields, struct summary_row),
                                    .brief_keys = "name,pid," SUMMARY_BRIEF_FIGURES,
                                    .compare = by_time_paused};

const struct table vm_closures_table = {
    "closures", TABLE_FIELDS(vm_closure_fields, struct closure_row), .compare = by_vm_then_closure};

const struct table contributions_table = {
    "contributions", TABLE_FIELDS(contribution_fields, struct contribution_row),
    .compare = by_contributor};

const struct table *const all_tables[] = {
    &vms_table,    &cycles_table,   &pools_table,  &shared_table,  &closures_table, &holds_table,
    &alarms_table, &findings_table, &memory_table, &summary_table, &plan_table,     &fields_table,
    NULL};
const struct table *const stored_tables[] = {
    &vms_table,      &cycles_table, &pools_table,    &shared_table,
    &closures_table, &alarms_table, &findings_table, NULL};

const struct table *tables_find(const char *name) {
    const struct table *const *table = all_tables;
    while (*table && !text_equals(name, (*table)->name))
        table++;
    return *table;
}

void tables_describe(const struct table *table, const char *name, struct vector *rows) {
    for (size_t i = 0; i < table->field_count; i++) {
        const struct field *field = &table->fields[i];
        struct field_row row = {name, field->key, unit_name(field->unit), field->help};
        vector_add(rows, table_copy_row(&fields_table, &row));
    }
}
