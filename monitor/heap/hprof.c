#include "heap/hprof.h"
#include "util/text.h"

#include <inttypes.h>
#include <stdlib.h>

static const struct {
    char letter;
    const char *name;
} primitives[BASIC_TYPES] = {[BASIC_BOOLEAN] = {'Z', "boolean"}, [BASIC_CHAR] = {'C', "char"},
                             [BASIC_FLOAT] = {'F', "float"},     [BASIC_DOUBLE] = {'D', "double"},
                             [BASIC_BYTE] = {'B', "byte"},       [BASIC_SHORT] = {'S', "short"},
                             [BASIC_INT] = {'I', "int"},         [BASIC_LONG] = {'J', "long"}};

int hprof_compare_ids(const void *left, const void *right) {
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

const struct id_pair *hprof_find_pair(const struct id_pairs *pairs, uint64_t id) {
    return pairs->count
               ? bsearch(&id, pairs->items, pairs->count, sizeof(struct id_pair), hprof_compare_ids)
               : NULL;
}

static const uint8_t *find_string(const struct hprof *dump, uint64_t id, size_t *length) {
    const struct id_pair *pair = hprof_find_pair(&dump->strings, id);
    if (!pair)
        return NULL;
    const uint8_t *record = dump->bytes + pair->value;
    size_t header = TOP_LEVEL_HEADER_SIZE + dump->id_size;
    *length = read_u4(record + 5) - dump->id_size;
    return *length <= dump->size - pair->value - header ? record + header : NULL;
}

bool hprof_string_equals(const struct hprof *dump, uint64_t id, const char *text) {
    size_t length;
    const uint8_t *bytes = find_string(dump, id, &length);
    return bytes && length == strlen(text) && memcmp(bytes, text, length) == 0;
}

char *hprof_string(const struct hprof *dump, uint64_t id, char text[static NAME_SIZE]) {
    size_t length, used = 0;
    const uint8_t *bytes = find_string(dump, id, &length);
    if (!bytes || !length)
        return strcpy(text, "?");
    uint8_t utf8[NAME_SIZE + 4];
    for (size_t at = 0; at < length && used < NAME_SIZE; at++, used++)
        if (text_join_surrogates(bytes + at, length - at, utf8 + used)) {
            at += 5;
            used += 3;
        } else {
            utf8[used] = bytes[at];
        }
    text_clean(text, NAME_SIZE, (const char *)utf8, used);
    /* Names appear in messages and chains, which must stay on one line. */
    for (char *space = text; (space = strpbrk(space, "\n\t"));)
        *space = '?';
    return text;
}

char *hprof_primitive_array_name(enum basic_type element) {
    return xasprintf("%s[]", primitives[element].name);
}

size_t hprof_class_name_length(const struct hprof *dump, uint64_t class_id) {
    const struct id_pair *pair = hprof_find_pair(&dump->class_names, class_id);
    size_t length;
    return pair && find_string(dump, pair->value, &length) ? length : 0;
}

char *hprof_class_name(const struct hprof *dump, uint64_t class_id, enum basic_type *element) {
    const struct id_pair *pair = hprof_find_pair(&dump->class_names, class_id);
    *element = 0;
    if (!pair)
        return xasprintf("unnamed class #0x%" PRIx64, class_id);
    char text[NAME_SIZE], name[2 * NAME_SIZE];
    for (char *slash = hprof_string(dump, pair->value, text); (slash = strchr(slash, '/'));)
        *slash = '.';
    /* Write a hidden class, such as a lambda's, as Class.getName() does. */
    char *suffix = strstr(text, "+0x");
    if (suffix)
        *suffix = '/';
    size_t dimensions = strspn(text, "[");
    char *inner = text + dimensions;
    const char *base = inner;
    /* Tools other than HotSpot write array names as in Java source. */
    if (dimensions || strstr(text, "[]"))
        *element = BASIC_OBJECT;
    if (dimensions && *inner == 'L') {
        inner[strcspn(inner, ";")] = '\0';
        base++;
    }
    for (enum basic_type basic = BASIC_BOOLEAN; basic < BASIC_TYPES; basic++) {
        size_t length = strlen(primitives[basic].name);
        bool has_letter = dimensions && *inner == primitives[basic].letter;
        if (has_letter)
            base = primitives[basic].name;
        if ((has_letter && dimensions == 1) ||
            (strncmp(text, primitives[basic].name, length) == 0 && !strcmp(text + length, "[]")))
            *element = basic;
    }
    for (char *end = stpcpy(name, base); dimensions; dimensions--)
        end = stpcpy(end, "[]");
    return xstrdup(name);
}

bool hprof_add_slot(struct hprof *dump, struct ref_slot slot, uint64_t offset,
                    struct heap_job *job) {
    if (dump->slot_count == MAX_FIELDS)
        return job_fail_limit(job, offset, MAX_FIELDS, "fields");
    if (!job_grow(job, &dump->slots, dump->slot_count, &dump->slot_capacity, sizeof slot))
        return false;
    dump->slots[dump->slot_count++] = slot;
    return true;
}

uint32_t hprof_find_type(const struct hprof *dump, const char *name) {
    for (uint32_t i = 0; i < dump->type_count; i++)
        if (!dump->types[i].loader_id && strcmp(dump->types[i].name, name) == 0)
            return i;
    return NO_INDEX;
}

uint32_t hprof_field_offset(const struct hprof *dump, const struct hprof_type *type,
                            const char *name, enum basic_type basic) {
    uint32_t offset = record_header_size(dump);
    for (uint32_t i = 0; i < type->fields.count; i++) {
        const struct declared_field *field = &dump->fields[type->fields.first + i];
        if (field->basic == basic && hprof_string_equals(dump, field->name, name))
            return offset;
        offset += basic_size(field->basic, dump->id_size);
    }
    return 0;
}

/* `discovered` links the collector's own list of references, and keeps nothing alive. */
static bool is_weak_field(const struct hprof *dump, const struct hprof_type *owner,
                          uint64_t field) {
    return strcmp(owner->name, "java.lang.ref.Reference") == 0 &&
           (hprof_string_equals(dump, field, "referent") ||
            hprof_string_equals(dump, field, "discovered"));
}

bool hprof_prepare_type(struct hprof *dump, struct hprof_type *type, struct heap_job *job) {
    type->is_prepared = true;
    type->slots.first = (uint32_t)dump->slot_count;
    for (const struct hprof_type *owner = type; !type->element;
         owner = &dump->types[owner->super]) {
        for (uint32_t i = 0; i < owner->fields.count; i++) {
            const struct declared_field *field = &dump->fields[owner->fields.first + i];
            if (field->basic == BASIC_OBJECT) {
                struct ref_slot slot = {field->name, record_header_size(dump) + type->field_bytes,
                                        is_weak_field(dump, owner, field->name) ? REF_WEAK
                                                                                : REF_FIELD};
                if (!hprof_add_slot(dump, slot, type->offset, job))
                    return false;
                type->slots.count++;
                type->has_weak_slot |= slot.kind == REF_WEAK;
            }
            type->field_bytes += basic_size(field->basic, dump->id_size);
        }
        if (owner->super == NO_INDEX)
            break;
    }
    return true;
}
