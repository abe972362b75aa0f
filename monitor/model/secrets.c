#include "model/secrets.h"

#include <string.h>

void secrets_cut(const struct vm_row *vm, char *text) {
    const char *path = vm->crash_log, *name = path ? strrchr(path, '/') : NULL;
    for (char *at = text; name && at && (at = strchr(at, '/')); at++) {
        size_t same = 0, folder = (size_t)(name + 1 - path);
        while (same < folder && at[same] == path[same])
            same++;
        /* A summary may end in the middle of the path. */
        if (same == folder || !at[same])
            memmove(at, at + same, strlen(at + same) + 1);
        if (!*at)
            break;
    }
}

static void cut_from_copy(const struct vm_row *vm, const struct table *table, void *copy) {
    for (size_t i = 0; i < table->field_count; i++)
        if (field_is_string(&table->fields[i]))
            secrets_cut(vm, (char *)field_text(&table->fields[i], copy));
}

void secrets_copy_rows(const struct fleet *fleet, const struct table *table,
                       const struct vector *rows, struct vector *copies) {
    struct map crashed = {0};
    for (size_t i = 0; i < fleet->vms.count; i++) {
        struct vm_row *vm = fleet->vms.items[i];
        if (vm->crash_log)
            map_put_pointer(&crashed, vm->vm, strlen(vm->vm), vm);
    }
    for (size_t i = 0; i < rows->count; i++) {
        void *copy = table_copy_row(table, rows->items[i]);
        const char *id = table->identify ? table->identify(copy).id : NULL;
        const struct vm_row *vm = id ? map_find_pointer(&crashed, id, strlen(id)) : NULL;
        if (vm)
            cut_from_copy(vm, table, copy);
        vector_add(copies, copy);
    }
    map_free(&crashed);
}
