#include "heap/objects.h"

#include "../../libstats/publish/object.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    USUAL_BYTES_PER_OBJECT = 56
};

/* Running the host out of memory could kill the very JVM that is being examined. */
static bool check_memory(size_t objects, struct heap_job *job) {
    double needed = (double)objects * USUAL_BYTES_PER_OBJECT, available = job_available_memory();
    if (needed > available)
        return problem_set(&job->problem, "analyse a dump on a machine with more",
                           "its %zu objects need about %s of memory, and %s are available", objects,
                           unit_for_people(UNIT_BYTES, needed).text,
                           unit_for_people(UNIT_BYTES, available).text);
    return true;
}

static bool put_classes_first(struct dump *dump, struct heap_job *job) {
    size_t others = dump->object_count;
    dump->object_count += dump->class_count;
    if (!job_grow(job, &dump->objects, dump->object_count, &dump->object_capacity,
                  sizeof *dump->objects))
        return false;
    memmove(dump->objects + dump->class_count, dump->objects, others * sizeof *dump->objects);
    for (size_t i = 0; i < dump->class_count; i++)
        dump->objects[i] = dump->types[i].offset;
    return true;
}

static uint32_t class_at(const struct dump *dump, const uint8_t *at) {
    uint32_t object = object_find(dump, read_id(dump, at));
    return object < dump->class_count ? object : NO_INDEX;
}

/* NO_INDEX on failure. */
static uint32_t find_type(struct dump *dump, uint32_t object, struct heap_job *job) {
    if (object < dump->class_count)
        return dump->class_type;
    uint64_t offset = object_offset(dump, object);
    const uint8_t *record = dump->bytes + offset, *after_serial = record + 5 + dump->id_size;
    if (*record == TAG_PRIMITIVE_ARRAY && basic_size(after_serial[4], 0))
        return dump->array_types[after_serial[4]];
    bool is_array = *record == TAG_OBJECT_ARRAY;
    uint32_t found = dump->size - offset < record_header_size(dump)
                         ? NO_INDEX
                         : class_at(dump, after_serial + (is_array ? 4 : 0));
    if (found == NO_INDEX) {
        job_damaged(job, offset, "this object's class is not in the dump");
        return NO_INDEX;
    }
    struct type *type = &dump->types[found];
    if (!type->is_prepared && !dump_prepare_type(dump, type, job))
        return NO_INDEX;
    bool fits = is_array ? type->element == BASIC_OBJECT
                         : !type->element &&
                               read_u4(after_serial + dump->id_size) == type->field_bytes &&
                               type->field_bytes <= dump->size - offset - record_header_size(dump);
    if (fits)
        return found;
    job_damaged(job, offset, "this object does not match its class, %s", type->name);
    return NO_INDEX;
}

bool dump_index_objects(struct dump *dump, struct heap_job *job) {
    if (!check_memory(dump->object_count, job) || !put_classes_first(dump, job))
        return false;
    size_t entries = 256;
    while (entries < dump->object_count + dump->object_count / 2)
        entries *= 2;
    dump->index_mask = entries - 1;
    dump->index_seed = vmci_random();
    if (!(dump->index = job_array(job, entries, sizeof *dump->index)))
        return false;
    for (uint32_t object = 0; object < dump->object_count; object++) {
        if (!job_tick(job, "indexing objects", object, dump->object_count))
            return false;
        uint64_t id = object_id(dump, object);
        uint32_t *entry = index_entry(dump, id);
        if (!id || *entry)
            return job_damaged(job, object_offset(dump, object),
                               "the id 0x%" PRIx64 " is null, or is used twice", id);
        *entry = object + 1;
        dump->id_bits |= id;
        uint32_t type = find_type(dump, object, job);
        if (type == NO_INDEX)
            return false;
        dump->objects[object] += type * (UINT64_C(1) << OFFSET_BITS);
        dump->types[type].instances++;
    }
    return true;
}
