#include "host/pods.h"

#include "util/timeout.h"

#include <dirent.h>
#include <stdio.h>
#include <string.h>

struct search {
    char log_folder[PATH_MAX / 2];
    struct cgroup_owner owner;
    struct pod_names names;
};

/* Returns how many entries have that ending, and the last of them without it. */
static int find_entries(const char *path, const char *ending, char stem[static NAME_MAX + 1]) {
    DIR *folder = opendir(path);
    if (!folder)
        return 0;
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(folder));) {
        int length = (int)strlen(entry->d_name) - (int)strlen(ending);
        if (*entry->d_name != '.' && length > 0 && strcmp(entry->d_name + length, ending) == 0) {
            snprintf(stem, NAME_MAX + 1, "%.*s", length, entry->d_name);
            count++;
        }
    }
    closedir(folder);
    return count;
}

/* containers/POD_NAMESPACE_CONTAINER-ID.log. None of the names can have a _. */
static bool search_containers(struct search *search) {
    char path[PATH_MAX], ending[80], stem[NAME_MAX + 1];
    struct pod_names names;
    snprintf(path, sizeof path, "%s/containers", search->log_folder);
    snprintf(ending, sizeof ending, "-%s.log", search->owner.container_id);
    if (!*search->owner.container_id || !find_entries(path, ending, stem) ||
        sscanf(stem, "%253[^_]_%63[^_]_%63s", names.pod, names.space, names.container) != 3)
        return false;
    search->names = names;
    return true;
}

/* pods/NAMESPACE_POD_UID/CONTAINER, which unlike the above is there before the container starts. */
static void search_pods(struct search *search) {
    char path[PATH_MAX], ending[40], stem[NAME_MAX + 1], container[NAME_MAX + 1];
    struct pod_names names = {0};
    snprintf(path, sizeof path, "%s/pods", search->log_folder);
    snprintf(ending, sizeof ending, "_%s", search->owner.pod_uid);
    if (!find_entries(path, ending, stem) ||
        sscanf(stem, "%63[^_]_%253s", names.space, names.pod) != 2)
        return;
    snprintf(path, sizeof path, "%s/pods/%s%s", search->log_folder, stem, ending);
    if (find_entries(path, "", container) == 1)
        snprintf(names.container, sizeof names.container, "%.63s", container);
    search->names = names;
}

static void run_search(void *search) {
    if (!search_containers(search))
        search_pods(search);
}

struct pod_names pods_find(const char *log_folder, const struct cgroup_owner *owner) {
    struct search search = {.owner = *owner};
    snprintf(search.log_folder, sizeof search.log_folder, "%s", log_folder);
    if (*owner->pod_uid)
        run_with_timeout(run_search, &search, sizeof search);
    return search.names;
}
