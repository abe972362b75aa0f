#include "heap/object_index.h"

#include "host/headroom.h"

#include <inttypes.h>
#include <stdlib.h>

/* Fails early, with the figures in the message. The record offsets are already allocated. */
static bool check_memory(size_t objects, struct heap_job *job) {
    double needed = (double)objects * job_bytes_per_object(job);
    return job_can_allocate(job, needed - (double)objects * sizeof(uint64_t)) ||
           error_set(&job->error, "analyse a dump on a machine with more memory",
                     "its %zu objects need about %s of memory, and %s are available", objects,
                     unit_for_people(UNIT_BYTES, needed).text,
                     unit_for_people(UNIT_BYTES, headroom_own_bytes()).text);
}

/* Returns the type of the object at `offset`, or NO_INDEX with the error set. */
static uint32_t find_type(struct hprof *dump, uint64_t offset, struct heap_job *job) {
    const uint8_t *record = dump->bytes + offset, *after_serial = record + 5 + dump->id_size;
    if (*record == TAG_PRIMITIVE_ARRAY && basic_size(after_serial[4], 0))
        return dump->array_types[after_serial[4]];
    bool is_array = *record == TAG_OBJECT_ARRAY;
    uint32_t found =
        dump->size - offset < record_header_size(dump)
            ? NO_INDEX
            : id_table_find(&dump->class_index, read_id(dump, after_serial + (is_array ? 4 : 0)));
    if (found == NO_INDEX) {
        job_fail_damaged(job, offset, "this object's class is not in the dump");
        return NO_INDEX;
    }
    struct hprof_type *type = &dump->types[found];
    if (!type->is_prepared && !hprof_prepare_type(dump, type, job))
        return NO_INDEX;
    bool fits = is_array ? type->element == BASIC_OBJECT
                         : !type->element &&
                               read_u4(after_serial + dump->id_size) == type->field_bytes &&
                               type->field_bytes <= dump->size - offset - record_header_size(dump);
    if (fits)
        return found;
    job_fail_damaged(job, offset, "this object does not match its class, %s", type->name);
    return NO_INDEX;
}

static const char stage[] = "indexing objects";

static uint64_t id_at(const struct hprof *dump, uint64_t offset) {
    return read_id(dump, dump->bytes + offset + 1);
}

static void set_object(struct hprof *dump, uint32_t object, uint32_t type, uint64_t offset) {
    dump->objects[object] = (uint64_t)type << OFFSET_BITS | offset;
    dump->types[type].instances++;
}

static bool add_ids(struct hprof *dump, struct heap_job *job) {
    const uint64_t *offsets = dump->offsets;
    size_t count = dump->offset_count;
    if (!id_table_init(&dump->index, dump->id_bits, (uint32_t)dump->class_count, job))
        return false;
    for (size_t i = 0; i < count; i++)
        if (!job_tick(job, stage, i, 2 * count) ||
            !id_table_add(&dump->index, id_at(dump, offsets[i]), offsets[i], job))
            return false;
    return true;
}

/* The types are sorted by id, so each class gets the number of its type. */
static bool index_classes(struct hprof *dump, struct heap_job *job) {
    const struct hprof_type *types = dump->types;
    uint64_t id_bits = 0;
    for (uint32_t i = 0; i < dump->class_count; i++)
        id_bits |= types[i].id;
    if (!id_table_init(&dump->class_index, id_bits, 0, job))
        return false;
    for (uint32_t i = 0; i < dump->class_count; i++)
        if (!id_table_add(&dump->class_index, types[i].id, types[i].offset, job))
            return false;
    for (uint32_t i = 0; i < dump->class_count; i++)
        set_object(dump, id_table_assign(&dump->class_index, types[i].id), dump->class_type,
                   types[i].offset);
    return true;
}

static bool index_objects(struct hprof *dump, struct heap_job *job) {
    const uint64_t *offsets = dump->offsets;
    size_t count = dump->offset_count;
    for (size_t i = 0; i < count; i++) {
        if (!job_tick(job, stage, count + i, 2 * count))
            return false;
        uint32_t object = id_table_assign(&dump->index, id_at(dump, offsets[i]));
        if (object == NO_INDEX || dump->objects[object])
            return job_fail_damaged(job, offsets[i], "it changed while it was being read");
        uint32_t type = find_type(dump, offsets[i], job);
        if (type == NO_INDEX)
            return false;
        set_object(dump, object, type, offsets[i]);
    }
    for (const struct hprof_type *type = dump->types; type < dump->types + dump->class_count;
         type++)
        if (id_table_find(&dump->index, type->id) != NO_INDEX)
            return id_table_fail_duplicate(type->id, type->offset, job);
    return true;
}

char *object_describe(const struct hprof *dump, uint32_t object) {
    bool is_class = object < dump->class_count;
    return xasprintf("%s%s #0x%" PRIx64, is_class ? "class " : "",
                     dump->types[is_class ? object : object_type(dump, object)].name,
                     object_id(dump, object));
}

uint32_t object_field(const struct hprof *dump, uint32_t object, const char *name) {
    struct refs refs = object_refs(dump, object);
    for (uint32_t at = refs.slots ? refs.count : 0; at--;)
        if (hprof_string_equals(dump, refs.slots[at].name, name))
            return refs_target(dump, &refs, at);
    return NO_INDEX;
}

const uint8_t *object_primitive(const struct hprof *dump, uint32_t object, const char *name,
                                enum basic_type basic) {
    uint32_t type = object < dump->class_count ? NO_INDEX : object_type(dump, object), skipped = 0;
    for (; type != NO_INDEX && !dump->types[type].element; type = dump->types[type].super) {
        const struct hprof_type *class = &dump->types[type];
        uint32_t offset = hprof_field_offset(dump, class, name, basic);
        if (offset)
            return object_record(dump, object) + skipped + offset;
        for (uint32_t i = 0; i < class->fields.count; i++)
            skipped += basic_size(dump->fields[class->fields.first + i].basic, dump->id_size);
    }
    return NULL;
}

static char *describe_loader(const struct hprof *dump, uint64_t id) {
    if (!id)
        return xstrdup("bootstrap");
    uint32_t loader = object_find(dump, id);
    return loader == NO_INDEX ? xasprintf("? #0x%" PRIx64, id) : object_describe(dump, loader);
}

bool object_index_build(struct hprof *dump, struct heap_job *job) {
    dump->object_count = dump->class_count + dump->offset_count;
    bool ok = check_memory(dump->object_count, job) && add_ids(dump, job) &&
              (dump->objects = job_calloc(job, dump->object_count, sizeof *dump->objects)) &&
              index_classes(dump, job) && index_objects(dump, job);
    free(dump->offsets);
    dump->offsets = NULL;
    for (size_t i = 0; ok && i < dump->type_count; i++)
        if (dump->types[i].instances)
            dump->types[i].loader = describe_loader(dump, dump->types[i].loader_id);
    return ok;
}
