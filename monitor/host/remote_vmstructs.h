/* Looks up fields and flags in the VMStructs of a JVM in another process, as a debugger would. */
#ifndef HOST_REMOTE_VMSTRUCTS_H
#define HOST_REMOTE_VMSTRUCTS_H

#include "util/map.h"

#include <stdbool.h>
#include <stdint.h>

/* Copies all those bytes of the JVM's memory, or returns false. */
typedef bool remote_reader(void *context, uint64_t address, void *to, size_t size);

/* One of the arrays that libjvm exports. */
struct remote_table {
    char *entries;
    size_t count, stride;
};

struct remote_vmstructs {
    remote_reader *read;
    void *context;
    uint64_t data_start, data_end; /* libjvm's static variables */
    struct map pages;              /* copies of libjvm's constant pages, by address */
    struct remote_table fields, types;
    uint64_t field_type_at, field_name_at, field_offset_at, field_address_at;
    uint64_t type_name_at, type_size_at;
};

/* Returns false if there is no readable HotSpot. Call remote_vmstructs_close in either case. */
bool remote_vmstructs_open(struct remote_vmstructs *jvm, uint64_t libjvm_address,
                           remote_reader *read, void *context);
void remote_vmstructs_close(struct remote_vmstructs *jvm);

/* Returns -1 if the field is unknown. */
int64_t remote_offset(struct remote_vmstructs *jvm, const char *type, const char *field);

/* These return the address of a static field or of a flag's value, or 0 if it is unknown. */
uint64_t remote_address(struct remote_vmstructs *jvm, const char *type, const char *field);
uint64_t remote_flag_address(struct remote_vmstructs *jvm, const char *name);

/* These return a word-sized value, or 0 if it is unknown. */
uint64_t remote_static(struct remote_vmstructs *jvm, const char *type, const char *field);
uint64_t remote_static_containing(struct remote_vmstructs *jvm, const char *part_of_name);
uint64_t remote_field(struct remote_vmstructs *jvm, uint64_t object, const char *type,
                      const char *field);
uint64_t remote_flag(struct remote_vmstructs *jvm, const char *name);

#endif
