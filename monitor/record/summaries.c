#include "record/summaries.h"

#include "source/hourly/storage.h"
#include "source/hourly/summarise.h"
#include "util/map.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Returns false if the folder takes no summary, as when it is full. */
static bool update(const struct hour *hour) {
    struct hour_state state;
    if (!hourly_examine(hour, &state) || state.owner != geteuid() ||
        hourly_is_current(hour, &state))
        return true;
    static const atomic_bool never;
    struct codec summary = {0};
    bool goes_on =
        !hourly_summarise(hour, &never, &summary) || hourly_keep_beside(hour, &state, &summary);
    free(summary.bytes);
    return goes_on;
}

static void delete_others(const char *folder, const struct vector *hours) {
    struct map names = {0};
    for (size_t i = 0; i < hours->count; i++)
        map_text(&names, basename(((const struct hour *)hours->items[i])->summary_path));
    DIR *directory = opendir(folder);
    for (const struct dirent *entry; directory && (entry = readdir(directory));)
        if (folder_is_summary_name(entry->d_name) &&
            !map_find(&names, entry->d_name, strlen(entry->d_name) + 1))
            unlinkat(dirfd(directory), entry->d_name, 0);
    if (directory)
        closedir(directory);
    map_free(&names);
}

void summaries_update(const char *folder, struct moment open_hour) {
    struct inventory inventory;
    struct vector hours = {0};
    inventory_load(&inventory, folder, &(struct error){0});
    hours_list(&inventory, &hours);
    delete_others(folder, &hours);
    for (size_t i = hours.count; i-- > 0;) {
        const struct hour *hour = hours.items[i];
        if (moment_compare(hour->start, open_hour) < 0 && !hour->is_beside_step && !update(hour))
            break;
    }
    hours_free(&hours);
    inventory_free(&inventory);
}
