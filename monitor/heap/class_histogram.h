/* The table of `vmctop heap classes`: each class's instances, shallow size and retained size. */
#ifndef HEAP_CLASS_HISTOGRAM_H
#define HEAP_CLASS_HISTOGRAM_H

#include "heap/job.h"

#define FIELD FIELD_MEMBER
struct heap_class_row {
#include "heap/class_fields.def"
};
#undef FIELD

extern const struct table heap_classes_table;

struct hprof;
struct field_layout;

/* Adds heap_class_rows, which the caller frees with free(). May free dump->index. */
bool class_histogram_build(struct vector *rows, struct hprof *dump,
                           const struct field_layout *layout, const uint8_t *reach,
                           struct heap_job *job);

#endif
