#include "heap/hprof_parser.h"

#include "heap/other_formats.h"

#include <stdlib.h>

enum top_level_tag {
    TAG_STRING = 0x01,
    TAG_LOAD_CLASS = 0x02,
    TAG_HEAP = 0x0c,
    TAG_LAST_PLAIN = 0x0e,
    TAG_SEGMENT = 0x1c,
    TAG_HEAP_END = 0x2c
};

enum {
    /* A record's offset depends on the one before, so the CPU cannot prefetch it by itself. */
    PREFETCH_BYTES = 1024
};

/* A reader returns zeros past its end, so each record needs only one bounds check, afterwards. */
struct reader {
    struct hprof *dump;
    struct heap_job *job;
    uint64_t at, end;
};

static const uint8_t *consume(struct reader *reader, unsigned size) {
    static const uint8_t zeros[8];
    reader->at += size;
    return reader->at <= reader->end ? reader->dump->bytes + reader->at - size : zeros;
}

static unsigned consume_u2(struct reader *reader) {
    const uint8_t *bytes = consume(reader, 2);
    return (unsigned)bytes[0] << 8 | bytes[1];
}

static uint64_t consume_id(struct reader *reader) {
    return read_id(reader->dump, consume(reader, reader->dump->id_size));
}

static bool parse_basic_type(struct reader *reader, enum basic_type *basic) {
    *basic = *consume(reader, 1);
    if (reader->at > reader->end)
        return job_fail_damaged(reader->job, reader->end, "a record is cut short");
    return basic_size(*basic, 1) || job_fail_damaged(reader->job, reader->at - 1,
                                                     "0x%02x is not a valid value type", *basic);
}

static bool add_pair(struct reader *reader, struct id_pairs *pairs, uint64_t id, uint64_t value) {
    if (!job_grow(reader->job, &pairs->items, pairs->count, &pairs->capacity,
                  sizeof(struct id_pair)))
        return false;
    pairs->items[pairs->count++] = (struct id_pair){id, value};
    return true;
}

static bool parse_class_slot(struct reader *reader, struct hprof_type *type, enum ref_kind kind,
                             uint64_t name) {
    struct ref_slot slot = {name, (uint32_t)(reader->at - type->offset), kind};
    if (!consume_id(reader))
        return true;
    type->class_slots.count++;
    return hprof_add_slot(reader->dump, slot, type->offset, reader->job);
}

static bool parse_values(struct reader *reader, struct hprof_type *type, enum ref_kind kind) {
    if (kind == REF_STATIC)
        type->statics_offset = reader->at;
    for (unsigned left = consume_u2(reader); left; left--) {
        uint64_t name = kind == REF_STATIC ? consume_id(reader) : consume_u2(reader);
        enum basic_type basic;
        if (!parse_basic_type(reader, &basic))
            return false;
        if (basic == BASIC_OBJECT && !parse_class_slot(reader, type, kind, name))
            return false;
        reader->at += basic_size(basic, 0);
        if (kind == REF_STATIC) {
            type->static_bytes += basic_size(basic, 0);
            type->static_references += basic == BASIC_OBJECT;
        }
    }
    return true;
}

static bool parse_fields(struct reader *reader, struct hprof_type *type) {
    struct hprof *dump = reader->dump;
    type->fields = (struct span){(uint32_t)dump->field_count, consume_u2(reader)};
    if (dump->field_count + type->fields.count > MAX_FIELDS)
        return job_fail_limit(reader->job, type->offset, MAX_FIELDS, "fields");
    for (unsigned left = type->fields.count; left; left--) {
        struct declared_field field = {.name = consume_id(reader)};
        if (!parse_basic_type(reader, &field.basic) ||
            !job_grow(reader->job, &dump->fields, dump->field_count, &dump->field_capacity,
                      sizeof field))
            return false;
        dump->fields[dump->field_count++] = field;
    }
    return true;
}

static bool parse_class(struct reader *reader, uint64_t start) {
    static const enum ref_kind kinds[] = {REF_SUPERCLASS, REF_LOADER, REF_SIGNERS, REF_DOMAIN};
    struct hprof *dump = reader->dump;
    if (dump->type_count == MAX_CLASSES)
        return job_fail_limit(reader->job, start, MAX_CLASSES, "classes");
    struct hprof_type type = {
        .id = consume_id(reader), .offset = start, .class_slots.first = (uint32_t)dump->slot_count};
    reader->at += 4;
    struct reader ahead = *reader;
    type.super_id = consume_id(&ahead);
    type.loader_id = consume_id(&ahead);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (!parse_class_slot(reader, &type, kinds[i], 0))
            return false;
    /* Skip two reserved ids, and an instance size that is not the size in the heap. */
    reader->at += 2 * dump->id_size + 4;
    if (!parse_values(reader, &type, REF_CONSTANT) || !parse_values(reader, &type, REF_STATIC) ||
        !parse_fields(reader, &type) ||
        !job_grow(reader->job, &dump->types, dump->type_count, &dump->type_capacity, sizeof type))
        return false;
    dump->types[dump->type_count++] = type;
    return true;
}

static bool parse_object(struct reader *reader, enum heap_tag tag, uint64_t start) {
    struct hprof *dump = reader->dump;
    if (start + PREFETCH_BYTES < dump->size)
        __builtin_prefetch(dump->bytes + start + PREFETCH_BYTES);
    dump->id_bits |= consume_id(reader);
    reader->at += 4 + (tag == TAG_INSTANCE ? dump->id_size : 0);
    uint64_t length = read_u4(consume(reader, 4));
    enum basic_type basic = BASIC_BYTE;
    if (tag == TAG_OBJECT_ARRAY) {
        basic = BASIC_OBJECT;
        reader->at += dump->id_size;
    } else if (tag == TAG_PRIMITIVE_ARRAY) {
        if (!parse_basic_type(reader, &basic))
            return false;
        if (basic == BASIC_OBJECT)
            return job_fail_damaged(reader->job, start, "an array of primitives holds objects");
    }
    reader->at += length * basic_size(basic, dump->id_size);
    if (dump->offset_count == MAX_OBJECTS)
        return job_fail_limit(reader->job, start, MAX_OBJECTS, "objects");
    if (!job_grow(reader->job, &dump->offsets, dump->offset_count, &dump->offset_capacity,
                  sizeof *dump->offsets))
        return false;
    dump->offsets[dump->offset_count++] = start;
    return true;
}

static bool parse_root(struct reader *reader, unsigned tag, uint64_t start) {
    /* Indexed by tag, with 0xff as 0. The counts are of the values after the object's id. */
    static const struct {
        enum ref_kind kind;
        unsigned ids, numbers;
    } roots[] = {{ROOT_UNKNOWN, 0, 0}, {ROOT_GLOBAL, 1, 0},  {ROOT_STACK, 0, 2},
                 {ROOT_STACK, 0, 2},   {ROOT_STACK, 0, 1},   {ROOT_SYSTEM, 0, 0},
                 {ROOT_STACK, 0, 1},   {ROOT_MONITOR, 0, 0}, {ROOT_THREAD, 0, 2}};
    unsigned row = tag == 0xff ? 0 : tag;
    /* Android's ids have 4 bytes. With 8-byte ids, such a tag means damage. */
    if (reader->dump->id_size == 4 && other_formats_is_android_tag(tag))
        return other_formats_reject_android(reader->job, start);
    if (!tag || row >= COUNT_OF(roots))
        return job_fail_damaged(reader->job, start, "0x%02x is not a HotSpot heap record tag", tag);
    if (reader->dump->roots.count == MAX_ROOTS)
        return job_fail_limit(reader->job, start, MAX_ROOTS, "roots");
    uint64_t id = consume_id(reader);
    struct reader ahead = *reader;
    uint64_t thread = roots[row].numbers ? read_u4(consume(&ahead, 4)) : 0;
    reader->at += roots[row].ids * reader->dump->id_size + roots[row].numbers * 4;
    return add_pair(reader, &reader->dump->roots, id, thread << 32 | roots[row].kind);
}

static bool report_progress(const struct reader *reader, uint64_t *next_report) {
    if (reader->at < *next_report)
        return true;
    *next_report = reader->at + (4 << 20);
    return job_progress(reader->job, "reading the dump",
                        (double)reader->at / (double)reader->dump->size);
}

static bool parse_heap_segment(struct reader *reader, uint64_t *next_report) {
    while (reader->at < reader->end) {
        uint64_t start = reader->at;
        unsigned tag = *consume(reader, 1);
        bool is_object = tag >= TAG_INSTANCE && tag <= TAG_PRIMITIVE_ARRAY;
        if (!(is_object          ? parse_object(reader, tag, start)
              : tag == TAG_CLASS ? parse_class(reader, start)
                                 : parse_root(reader, tag, start)))
            return false;
        if (reader->at > reader->end)
            return job_fail_damaged(reader->job, start,
                                    "this record runs past the end of its segment");
        if (!report_progress(reader, next_report))
            return false;
    }
    return true;
}

static bool parse_name(struct reader *reader, enum top_level_tag tag, uint64_t start) {
    struct hprof *dump = reader->dump;
    reader->at += tag == TAG_LOAD_CLASS ? 4 : 0;
    uint64_t id = consume_id(reader), value = start;
    if (tag == TAG_LOAD_CLASS) {
        reader->at += 4;
        value = consume_id(reader);
    }
    if (reader->at > reader->end)
        return job_fail_damaged(reader->job, start, "this record is too short");
    struct id_pairs *pairs = tag == TAG_STRING ? &dump->strings : &dump->class_names;
    if (pairs->count == MAX_STRINGS)
        return job_fail_limit(reader->job, start, MAX_STRINGS, "names");
    return add_pair(reader, pairs, id, value);
}

/* A magic that the end of the file cuts off matches too. */
static bool has_magic_at(const struct hprof *dump, uint64_t offset) {
    size_t magic = strlen(HPROF_MAGIC), left = dump->size - offset;
    return memcmp(dump->bytes + offset, HPROF_MAGIC, magic < left ? magic : left) == 0;
}

static bool parse_header(struct reader *reader) {
    struct hprof *dump = reader->dump;
    size_t magic = strlen(HPROF_MAGIC);
    if (!has_magic_at(dump, 0) || other_formats_match(dump->bytes, dump->size))
        return other_formats_reject(reader->job, dump->bytes, dump->size);
    /* Skip the version's last digit and its NUL. A timestamp follows the id size. */
    reader->at = magic + 2;
    dump->id_size = read_u4(consume(reader, 4));
    dump->taken_ms = (uint64_t)read_u4(consume(reader, 4)) << 32;
    dump->taken_ms |= read_u4(consume(reader, 4));
    reader->at = FILE_HEADER_SIZE;
    if (reader->at > reader->end)
        return job_fail_damaged(reader->job, reader->end, "it ends within its header");
    return dump->id_size == 4 || dump->id_size == 8 ||
           job_fail_damaged(reader->job, magic + 2, "ids have 4 or 8 bytes, not %u", dump->id_size);
}

bool hprof_is_top_level_tag(unsigned tag) {
    return (tag && tag <= TAG_LAST_PLAIN) || tag == TAG_SEGMENT || tag == TAG_HEAP_END;
}

static bool parse_records(struct hprof *dump, struct heap_job *job) {
    struct reader file = {dump, job, 0, dump->size};
    if (!parse_header(&file))
        return false;
    bool is_complete = false;
    for (uint64_t next_report = 0; file.at < file.end;) {
        uint64_t start = file.at;
        enum top_level_tag tag = *consume(&file, 1);
        bool is_heap = tag == TAG_HEAP || tag == TAG_SEGMENT;
        if (is_complete && (is_heap || has_magic_at(dump, start)))
            return other_formats_reject_second_heap(job, start);
        if (!hprof_is_top_level_tag(tag))
            return job_fail_damaged(job, start, "0x%02x is not an HPROF record tag", tag);
        file.at += 4;
        uint32_t length = read_u4(consume(&file, 4));
        struct reader body = {dump, job, file.at, file.at + length};
        if (body.end > file.end)
            return job_fail_damaged(job, start, "the file ends within this record, at %zu",
                                    dump->size);
        if (is_heap && !parse_heap_segment(&body, &next_report))
            return false;
        if ((tag == TAG_STRING || tag == TAG_LOAD_CLASS) && !parse_name(&body, tag, start))
            return false;
        is_complete |= tag == TAG_HEAP || tag == TAG_HEAP_END;
        file.at = body.end;
        if (!report_progress(&file, &next_report))
            return false;
    }
    if (!is_complete)
        return job_fail_damaged(job, dump->size, "the file ends before the heap does");
    return dump->type_count || job_fail_damaged(job, dump->size, "it has no classes");
}

static void sort_pairs(struct id_pairs *pairs) {
    if (pairs->count)
        qsort(pairs->items, pairs->count, sizeof(struct id_pair), hprof_compare_ids);
}

static int by_id(const void *left, const void *right) {
    return hprof_compare_ids(&((const struct hprof_type *)left)->id,
                             &((const struct hprof_type *)right)->id);
}

/* Some JDKs write an array class twice. */
static void sort_classes(struct hprof *dump) {
    qsort(dump->types, dump->type_count, sizeof *dump->types, by_id);
    for (size_t i = 0; i < dump->type_count; i++)
        if (!i || dump->types[i].id != dump->types[dump->class_count - 1].id)
            dump->types[dump->class_count++] = dump->types[i];
    dump->type_count = dump->class_count;
}

/* Takes ownership of `name`. Returns NO_INDEX on failure. */
static uint32_t find_or_add_type(struct hprof *dump, char *name, enum basic_type element,
                                 struct heap_job *job) {
    uint32_t found = hprof_find_type(dump, name);
    if (found != NO_INDEX && dump->types[found].element == element) {
        free(name);
        return found;
    }
    if (!job_grow(job, &dump->types, dump->type_count, &dump->type_capacity,
                  sizeof(struct hprof_type))) {
        free(name);
        return NO_INDEX;
    }
    dump->types[dump->type_count] =
        (struct hprof_type){.name = name, .super = NO_INDEX, .element = element};
    return (uint32_t)dump->type_count++;
}

static bool check_superclasses(const struct hprof *dump, struct heap_job *job) {
    uint64_t fields = 0;
    for (uint32_t i = 0; i < dump->class_count; i++) {
        unsigned depth = 0;
        for (uint32_t at = i; at != NO_INDEX; at = dump->types[at].super) {
            if (depth++ > MAX_SUPERCLASSES)
                return job_fail_limit(job, dump->types[i].offset, MAX_SUPERCLASSES,
                                      "superclasses of a class");
            if ((fields += dump->types[at].fields.count + 1) > MAX_FIELDS)
                return job_fail_limit(job, dump->types[i].offset, MAX_FIELDS, "fields");
        }
    }
    return true;
}

static bool check_names(const struct hprof *dump, struct heap_job *job) {
    uint64_t bytes = 0;
    for (const struct hprof_type *type = dump->types; type < dump->types + dump->class_count;
         type++)
        if ((bytes += hprof_class_name_length(dump, type->id)) > MAX_NAME_BYTES)
            return job_fail_limit(job, type->offset, MAX_NAME_BYTES, "bytes of class names");
    return true;
}

static bool link_types(struct hprof *dump, struct heap_job *job) {
    sort_pairs(&dump->strings);
    sort_pairs(&dump->class_names);
    sort_classes(dump);
    if (!check_names(dump, job))
        return false;
    for (struct hprof_type *type = dump->types; type < dump->types + dump->class_count; type++) {
        type->name = hprof_class_name(dump, type->id, &type->element);
        const struct hprof_type *super =
            bsearch(&(struct hprof_type){.id = type->super_id}, dump->types, dump->class_count,
                    sizeof *type, by_id);
        if (type->super_id && !super)
            return job_fail_damaged(job, type->offset, "the superclass of %s is missing",
                                    type->name);
        type->super = type->super_id ? (uint32_t)(super - dump->types) : NO_INDEX;
    }
    for (enum basic_type basic = BASIC_BOOLEAN; basic < BASIC_TYPES; basic++) {
        dump->array_types[basic] =
            find_or_add_type(dump, hprof_primitive_array_name(basic), basic, job);
        if (dump->array_types[basic] == NO_INDEX)
            return false;
    }
    dump->class_type = find_or_add_type(dump, xstrdup("java.lang.Class"), 0, job);
    return dump->class_type != NO_INDEX && check_superclasses(dump, job);
}

bool hprof_parse(struct hprof *dump, struct heap_job *job) {
    return parse_records(dump, job) && link_types(dump, job);
}
