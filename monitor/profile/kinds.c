#include "profile/kinds.h"

extern const struct profile_kind alloc_kind;
extern const struct profile_kind ages_kind;
extern const struct profile_kind cpu_kind;
extern const struct profile_kind locks_kind;
extern const struct profile_kind method_kind;
extern const struct profile_kind jit_kind;

const struct profile_kind *const profile_kinds[] = {
    &alloc_kind, &ages_kind, &cpu_kind, &locks_kind, &method_kind, &jit_kind, NULL,
};

const struct profile_kind *profile_kind_find(const char *name) {
    const struct profile_kind *const *kind = profile_kinds;
    while (*kind && strcmp((*kind)->name, name) != 0)
        kind++;
    return *kind;
}
