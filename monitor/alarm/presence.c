#include "alarm/presence.h"

#include "util/patterns.h"

#include <string.h>

bool presence_is_knowable(const struct fleet *fleet, const char *glob) {
    const char *selection = fleet->selection;
    return !selection || patterns_contain(selection, glob) || patterns_contain(selection, "*") ||
           (!strpbrk(glob, "*?[\\") && patterns_match(selection, glob));
}

bool presence_is_running(const struct fleet *fleet, const char *glob, const char *users) {
    for (size_t i = 0; i < fleet->vms.count; i++) {
        const struct vm_row *row = fleet->vms.items[i];
        if (!vm_row_is_dead(row) && vm_row_is_called(row, glob) &&
            (!users || patterns_match(users, row->user)))
            return true;
    }
    return false;
}
