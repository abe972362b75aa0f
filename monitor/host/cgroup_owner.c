#include "host/cgroup_owner.h"

#include <fnmatch.h>
#include <stdio.h>
#include <string.h>

#define HEX "0123456789abcdef"

enum {
    CONTAINER_ID_LENGTH = 64,
    UID_LENGTH = 36,
    STATIC_POD_UID_LENGTH = 32
};

/* The cgroupfs driver has ID, crio-ID or libpod-ID, and systemd's has RUNTIME-ID.scope. containerd
 * may also use SLICE:cri-containerd:ID. conmon, which watches a container, is outside it. */
static bool take_container(const char *name, struct cgroup_owner *owner) {
    size_t length = strcspn(name, ":") < strlen(name) ? strlen(name) : strcspn(name, ".");
    if (length < CONTAINER_ID_LENGTH || (name[length] && strcmp(name + length, ".scope") != 0))
        return false;
    const char *id = name + length - CONTAINER_ID_LENGTH;
    if (strspn(id, HEX) != CONTAINER_ID_LENGTH || (id > name && !strchr("-:", id[-1])) ||
        strstr(name, "conmon-"))
        return false;
    snprintf(owner->container_id, sizeof owner->container_id, "%.*s", CONTAINER_ID_LENGTH, id);
    return true;
}

/* It is podUID, or kubepods-burstable-podUID.slice with _ for each - of the UID. */
static void take_pod(const char *name, struct cgroup_owner *owner) {
    for (const char *at = name; (at = strstr(at, "pod")); at++) {
        const char *uid = at + strlen("pod");
        size_t length = strspn(uid, HEX "-_");
        if ((at > name && at[-1] != '-') ||
            (length != UID_LENGTH && length != STATIC_POD_UID_LENGTH))
            continue;
        snprintf(owner->pod_uid, sizeof owner->pod_uid, "%.*s", (int)length, uid);
        for (char *bar; (bar = strchr(owner->pod_uid, '_'));)
            *bar = '-';
    }
}

static struct cgroup_owner parse_path(const char *at) {
    struct cgroup_owner owner = {0};
    for (size_t length; *at == '/'; at += length) {
        char name[NAME_MAX + 1];
        length = strcspn(++at, "/\n");
        snprintf(name, sizeof name, "%.*s", (int)length, at);
        take_pod(name, &owner);
        if (take_container(name, &owner) ||
            (fnmatch("?*.service", name, 0) != 0 && fnmatch("?*.scope", name, 0) != 0))
            continue;
        owner.is_user_unit |= fnmatch("user@*.service", owner.unit, 0) == 0;
        memcpy(owner.unit, name, sizeof name);
    }
    return owner;
}

struct cgroup_owner cgroup_owner_parse(const char *paths) {
    struct cgroup_owner owner = {0};
    long unit_path_length = 0;
    for (const char *end; (end = strchr(paths, '\n')); paths = end + 1) {
        struct cgroup_owner found = parse_path(paths);
        if (*found.container_id)
            memcpy(owner.container_id, found.container_id, sizeof owner.container_id);
        if (*found.pod_uid)
            memcpy(owner.pod_uid, found.pod_uid, sizeof owner.pod_uid);
        /* systemd follows its tree less deep in a hierarchy whose controller a unit does not use.
         */
        if (*found.unit && end - paths > unit_path_length) {
            unit_path_length = end - paths;
            memcpy(owner.unit, found.unit, sizeof owner.unit);
            owner.is_user_unit = found.is_user_unit;
        }
    }
    return owner;
}
