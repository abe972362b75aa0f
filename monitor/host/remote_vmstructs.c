#include "host/remote_vmstructs.h"

#include "util/alloc.h"

#include <elf.h>
#include <stdlib.h>
#include <string.h>

enum {
    BLOCK_BYTES = 4096,
    MAX_BLOCKS = 2048,
    MAX_SEGMENTS = 32,
    MAX_DYNAMIC_ENTRIES = 128,
    MAX_HASH_CHAIN = 4096,
    MAX_ENTRIES = 8192,
    MAX_STRIDE = 256,
    MAX_NAME_BYTES = 80
};

/* The tables through which the dynamic linker finds a library's exported symbols. */
struct exports {
    uint64_t base, symbols, names, gnu_hash, hash;
};

/* Reads memory that does not change, through a cache. */
static bool read_constant(struct remote_vmstructs *jvm, uint64_t address, void *to, size_t size) {
    for (size_t done = 0, step; done < size; done += step) {
        uint64_t at = (address + done) % BLOCK_BYTES, start = address + done - at;
        char *block = map_find(&jvm->pages, &start, sizeof start);
        if (!block) {
            if (jvm->pages.values.count >= MAX_BLOCKS)
                return false;
            block = map_get(&jvm->pages, &start, sizeof start, BLOCK_BYTES);
            if (!jvm->read(jvm->context, start, block, BLOCK_BYTES)) {
                map_remove(&jvm->pages, block);
                return false;
            }
        }
        step = BLOCK_BYTES - at < size - done ? BLOCK_BYTES - at : size - done;
        memcpy((char *)to + done, block + at, step);
    }
    return true;
}

static uint64_t read_word(struct remote_vmstructs *jvm, uint64_t address) {
    uint64_t word;
    return address && jvm->read(jvm->context, address, &word, sizeof word) ? word : 0;
}

static uint32_t read_u32(struct remote_vmstructs *jvm, uint64_t array, uint64_t index) {
    uint32_t value;
    return read_constant(jvm, array + index * sizeof value, &value, sizeof value) ? value : 0;
}

static bool is_text(struct remote_vmstructs *jvm, uint64_t address, const char *text) {
    char found[MAX_NAME_BYTES];
    size_t size = strlen(text) + 1;
    return size <= sizeof found && read_constant(jvm, address, found, size) &&
           memcmp(found, text, size) == 0;
}

static void read_dynamic_section(struct remote_vmstructs *jvm, uint64_t address,
                                 struct exports *exports) {
    Elf64_Dyn entry;
    for (size_t i = 0; i < MAX_DYNAMIC_ENTRIES &&
                       read_constant(jvm, address + i * sizeof entry, &entry, sizeof entry) &&
                       entry.d_tag != DT_NULL;
         i++) {
        /* glibc's linker relocates these addresses, and musl's does not. */
        uint64_t table = entry.d_un.d_ptr + (entry.d_un.d_ptr < exports->base ? exports->base : 0);
        if (entry.d_tag == DT_SYMTAB)
            exports->symbols = table;
        else if (entry.d_tag == DT_STRTAB)
            exports->names = table;
        else if (entry.d_tag == DT_GNU_HASH)
            exports->gnu_hash = table;
        else if (entry.d_tag == DT_HASH)
            exports->hash = table;
    }
}

static bool read_headers(struct remote_vmstructs *jvm, struct exports *exports) {
    Elf64_Ehdr elf;
    if (!read_constant(jvm, exports->base, &elf, sizeof elf) ||
        memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0 || elf.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    Elf64_Phdr segment;
    for (size_t i = 0; i < elf.e_phnum && i < MAX_SEGMENTS; i++) {
        if (!read_constant(jvm, exports->base + elf.e_phoff + i * sizeof segment, &segment,
                           sizeof segment))
            return false;
        uint64_t start = exports->base + segment.p_vaddr;
        if (segment.p_type == PT_DYNAMIC)
            read_dynamic_section(jvm, start, exports);
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_W) {
            jvm->data_start = start;
            jvm->data_end = start + segment.p_memsz;
        }
    }
    return exports->symbols && exports->names;
}

/* Returns the address of the symbol with this index if it has that name, else 0. */
static uint64_t symbol_if_named(struct remote_vmstructs *jvm, const struct exports *exports,
                                uint64_t index, const char *name) {
    Elf64_Sym symbol;
    return read_constant(jvm, exports->symbols + index * sizeof symbol, &symbol, sizeof symbol) &&
                   is_text(jvm, exports->names + symbol.st_name, name)
               ? exports->base + symbol.st_value
               : 0;
}

static uint64_t find_by_gnu_hash(struct remote_vmstructs *jvm, const struct exports *exports,
                                 const char *name) {
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    uint64_t table = exports->gnu_hash, buckets = read_u32(jvm, table, 0),
             first_symbol = read_u32(jvm, table, 1),
             first_bucket = 4 + 2 * (uint64_t)read_u32(jvm, table, 2), address = 0;
    uint64_t index = buckets ? read_u32(jvm, table, first_bucket + hash % buckets) : 0;
    for (int i = 0; index && !address && i < MAX_HASH_CHAIN; i++) {
        address = symbol_if_named(jvm, exports, index, name);
        bool is_last = read_u32(jvm, table, first_bucket + buckets + index - first_symbol) & 1;
        index = is_last ? 0 : index + 1;
    }
    return address;
}

/* The older kind of hash table gives the number of symbols, and libjvm exports only hundreds. */
static uint64_t find_symbol(struct remote_vmstructs *jvm, const struct exports *exports,
                            const char *name) {
    if (exports->gnu_hash)
        return find_by_gnu_hash(jvm, exports, name);
    uint64_t count = read_u32(jvm, exports->hash, 1), address = 0;
    for (uint64_t i = 1; !address && i < count && i < MAX_ENTRIES; i++)
        address = symbol_if_named(jvm, exports, i, name);
    return address;
}

/* Returns 0 if the word is not within the entry. */
static uint64_t entry_word(const struct remote_table *table, size_t index, uint64_t at) {
    uint64_t word = 0;
    if (at <= table->stride - sizeof word)
        memcpy(&word, table->entries + index * table->stride + at, sizeof word);
    return word;
}

/* Copies the entries before the first one that has no name. */
static bool read_table(struct remote_vmstructs *jvm, uint64_t address, uint64_t stride,
                       uint64_t name_at, struct remote_table *table) {
    if (stride < sizeof(uint64_t) || stride > MAX_STRIDE)
        return false;
    *table = (struct remote_table){xreallocarray(NULL, MAX_ENTRIES, stride), 0, stride};
    while (table->count < MAX_ENTRIES &&
           read_constant(jvm, address + table->count * stride,
                         table->entries + table->count * stride, stride) &&
           entry_word(table, table->count, name_at))
        table->count++;
    return table->count;
}

bool remote_vmstructs_open(struct remote_vmstructs *jvm, uint64_t libjvm_address,
                           remote_reader *read, void *context) {
    *jvm = (struct remote_vmstructs){.read = read, .context = context};
    struct exports exports = {.base = libjvm_address};
    if (!exports.base || !read_headers(jvm, &exports))
        return false;
    uint64_t fields, field_stride, types, type_stride;
    const struct {
        const char *symbol;
        uint64_t *value;
    } exported[] = {
        {"gHotSpotVMStructs", &fields},
        {"gHotSpotVMStructEntryArrayStride", &field_stride},
        {"gHotSpotVMStructEntryTypeNameOffset", &jvm->field_type_at},
        {"gHotSpotVMStructEntryFieldNameOffset", &jvm->field_name_at},
        {"gHotSpotVMStructEntryOffsetOffset", &jvm->field_offset_at},
        {"gHotSpotVMStructEntryAddressOffset", &jvm->field_address_at},
        {"gHotSpotVMTypes", &types},
        {"gHotSpotVMTypeEntryArrayStride", &type_stride},
        {"gHotSpotVMTypeEntryTypeNameOffset", &jvm->type_name_at},
        {"gHotSpotVMTypeEntrySizeOffset", &jvm->type_size_at},
    };
    for (size_t i = 0; i < COUNT_OF(exported); i++)
        if (!read_constant(jvm, find_symbol(jvm, &exports, exported[i].symbol), exported[i].value,
                           sizeof(uint64_t)))
            return false;
    return read_table(jvm, fields, field_stride, jvm->field_type_at, &jvm->fields) &&
           read_table(jvm, types, type_stride, jvm->type_name_at, &jvm->types);
}

void remote_vmstructs_close(struct remote_vmstructs *jvm) {
    map_free(&jvm->pages);
    free(jvm->fields.entries);
    free(jvm->types.entries);
}

static bool find_field(struct remote_vmstructs *jvm, const char *type, const char *field,
                       uint64_t value_at, uint64_t *value) {
    /* A type's fields share one name pointer, which saves most comparisons. */
    uint64_t other_type = 0;
    for (size_t i = 0; i < jvm->fields.count; i++) {
        uint64_t type_name = entry_word(&jvm->fields, i, jvm->field_type_at);
        if (type_name == other_type || !is_text(jvm, type_name, type)) {
            other_type = type_name;
        } else if (is_text(jvm, entry_word(&jvm->fields, i, jvm->field_name_at), field)) {
            *value = entry_word(&jvm->fields, i, value_at);
            return true;
        }
    }
    return false;
}

int64_t remote_offset(struct remote_vmstructs *jvm, const char *type, const char *field) {
    uint64_t offset;
    return find_field(jvm, type, field, jvm->field_offset_at, &offset) && offset <= INT32_MAX
               ? (int64_t)offset
               : -1;
}

uint64_t remote_address(struct remote_vmstructs *jvm, const char *type, const char *field) {
    uint64_t address;
    return find_field(jvm, type, field, jvm->field_address_at, &address) ? address : 0;
}

uint64_t remote_static(struct remote_vmstructs *jvm, const char *type, const char *field) {
    return read_word(jvm, remote_address(jvm, type, field));
}

uint64_t remote_static_containing(struct remote_vmstructs *jvm, const char *part_of_name) {
    char name[MAX_NAME_BYTES + 1] = "";
    for (size_t i = 0; i < jvm->fields.count; i++) {
        uint64_t address = entry_word(&jvm->fields, i, jvm->field_address_at);
        if (address &&
            read_constant(jvm, entry_word(&jvm->fields, i, jvm->field_name_at), name,
                          MAX_NAME_BYTES) &&
            strstr(name, part_of_name))
            return read_word(jvm, address);
    }
    return 0;
}

uint64_t remote_field(struct remote_vmstructs *jvm, uint64_t object, const char *type,
                      const char *field) {
    int64_t offset = object ? remote_offset(jvm, type, field) : -1;
    return offset < 0 ? 0 : read_word(jvm, object + (uint64_t)offset);
}

static uint64_t type_size(struct remote_vmstructs *jvm, const char *type) {
    for (size_t i = 0; i < jvm->types.count; i++)
        if (is_text(jvm, entry_word(&jvm->types, i, jvm->type_name_at), type))
            return entry_word(&jvm->types, i, jvm->type_size_at);
    return 0;
}

uint64_t remote_flag_address(struct remote_vmstructs *jvm, const char *name) {
    const char *type = remote_offset(jvm, "JVMFlag", "_name") < 0 ? "Flag" : "JVMFlag";
    uint64_t flag = remote_static(jvm, type, "flags"), count = remote_static(jvm, type, "numFlags");
    uint64_t stride = type_size(jvm, type), flag_name;
    int64_t name_at = remote_offset(jvm, type, "_name");
    for (uint64_t i = 0; name_at >= 0 && i < count && i < MAX_ENTRIES; i++, flag += stride)
        if (read_constant(jvm, flag + (uint64_t)name_at, &flag_name, sizeof flag_name) &&
            is_text(jvm, flag_name, name))
            return remote_field(jvm, flag, type, "_addr");
    return 0;
}

uint64_t remote_flag(struct remote_vmstructs *jvm, const char *name) {
    return read_word(jvm, remote_flag_address(jvm, name));
}
