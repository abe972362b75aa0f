/* The tables that users can ask for by name: their rows, and the enums that the rows hold. */
#ifndef MODEL_TABLES_H
#define MODEL_TABLES_H

#include "table/table.h"

#include <vmc/stats.h>

enum vm_state {
    /* A recorded VM that ended while nothing was recording. It is shown as unknown. */
    STATE_GONE = -2,
    STATE_UNKNOWN,
    STATE_RUNNING,
    STATE_IN_GC,
    STATE_STOPPED,
    STATE_DIED,
    STATE_EXITED,
    STATES
};

/* An alarm's level. The known ones equal Nagios's exit statuses. */
enum level {
    LEVEL_UNKNOWN = -1,
    LEVEL_OK,
    LEVEL_WARNING,
    LEVEL_CRITICAL,
    LEVELS
};

/* A finding's severity. */
enum severity {
    SEVERITY_NONE = -1,
    SEVERITY_INFO,
    SEVERITY_WARNING,
    SEVERITY_CRITICAL
};

/* How well live_bytes is known. */
enum basis {
    BASIS_UNKNOWN = -1,
    BASIS_EXACT,
    BASIS_UPPER_BOUND
};

/* What a VM ran out of. The known ones equal enum vmc_memory. */
enum memory_space {
    SPACE_NONE = -1,
    SPACE_OTHER = VMC_MEMORY_OTHER,
    SPACE_HEAP = VMC_MEMORY_HEAP,
    SPACE_METASPACE = VMC_MEMORY_METASPACE,
    SPACE_CLASS_SPACE = VMC_MEMORY_CLASS_SPACE,
    SPACE_DIRECT = VMC_MEMORY_DIRECT,
    SPACE_THREADS = VMC_MEMORY_THREADS
};

/* The plan's verdict on a heap, the most urgent first. */
enum verdict {
    VERDICT_LEAKING,
    VERDICT_UNDERSIZED,
    VERDICT_OVERSIZED,
    VERDICT_OK,
    VERDICT_UNKNOWN
};

enum {
    CYCLE_TYPES = VMC_TYPE_CONCURRENT + 1,
    PHASES = 4 /* of enum vmc_shared_phase */
};

extern const char *const state_names[STATES], *const level_names[LEVELS],
                                                  *const phase_names[PHASES];
extern const struct vocabulary vm_state_words, level_words, severity_words, basis_words,
    memory_space_words, verdict_words, vmc_cycle_type_words;

/* Returns NULL for an unknown type. */
static inline const char *cycle_type_name(enum vmc_cycle_type type) {
    return vocabulary_name(&vmc_cycle_type_words, (int)type);
}

#define FIELD FIELD_MEMBER
// NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): the members are in column order
struct vm_row {
#include "model/vm_fields.def"
};

struct cycle_row {
#include "model/cycle_fields.def"
};

struct pool_row {
#include "model/pool_fields.def"
};

struct shared_row {
#include "model/shared_gc_fields.def"
};

/* Only vm_closures_table has the member's fields. */
struct closure_row {
#include "model/closure_fields.def"
#include "model/member_fields.def"
};

struct contribution_row {
#include "model/member_fields.def"
/* This comment keeps clang-format from sorting the two. */
#include "model/contribution_fields.def"
};

struct alarm_row {
#include "model/alarm_fields.def"
};

struct finding_row {
#include "model/finding_fields.def"
};

/* The default columns of the plan, after those that say whose a row is. */
#define PLAN_BRIEF_KEYS                                                                            \
    "verdict,peak_live_bytes,peak_time,observed_s,heap_max_bytes,advised_heap_bytes,"              \
    "advised_limit_bytes,full_in_min_s,full_in_max_s,fits_more,why"

struct plan_row {
#include "model/plan_fields.def"
};

struct summary_row {
#include "model/summary_fields.def"
};

struct field_row {
#include "model/field_fields.def"
};
#undef FIELD

extern const struct table vms_table, cycles_table, pools_table, shared_table, closures_table,
    alarms_table, findings_table, plan_table, summary_table, fields_table;
/* The default columns of a summary, after those that say whose it is. */
#define SUMMARY_BRIEF_FIGURES                                                                      \
    "type,cycles,pause_total_us,pause_p50_us,pause_p99_us,pause_max_us,pause_max_time,cause"
/* Only the console shows these two. */
extern const struct table vm_closures_table, contributions_table;
/* Both lists end with NULL. The rows of a stored table start with their time. */
extern const struct table *const all_tables[], *const stored_tables[];

/* Returns NULL if there is no such table. */
const struct table *tables_find(const char *name);

/* Adds a newly allocated field_row for each of the table's fields. */
void tables_describe(const struct table *table, const char *name, struct vector *rows);

/* Returns the place of a finding's rule in finding_order.def, or -1 if the id is unknown or NULL.
 */
int finding_position(const char *id);

/* The ids in the field `source`. */
#define SOURCE_AGENT "agent"
#define SOURCE_LOG "log"
#define SOURCE_COUNTERS "counters"
#define SOURCE_PROCESS "process"

static inline bool vm_row_has_agent(const struct vm_row *row) {
    return text_equals(row->source, SOURCE_AGENT);
}

/* Whether all that is known of the VM is a file. A running JVM has an owner. */
static inline bool vm_row_is_log_file(const struct vm_row *row) {
    return !row->user && text_equals(row->source, SOURCE_LOG);
}

/* A recording of 0.1.0 has no services, so there each name is one. */
static inline const char *vm_row_service(const struct vm_row *row) {
    return row->service ? row->service : row->name;
}

/* Whether a glob in the list matches the service, or its start up to a slash, as "shop" does
 * "shop/app.js". */
bool vm_row_is_of_service(const struct vm_row *row, const char *globs);
/* The same, or a glob matches the VM's name. */
bool vm_row_is_called(const struct vm_row *row, const char *globs);

static inline bool vm_row_is_dead(const struct vm_row *row) {
    return row->state == STATE_DIED || row->state == STATE_EXITED || row->state == STATE_GONE;
}

/* Returns how much attention a VM needs: its alarm's level, else a live VM's finding's. */
enum level vm_row_concern(const struct vm_row *row);

#endif
