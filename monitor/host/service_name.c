#include "host/service_name.h"

#include "common/os/place.h"
#include "util/patterns.h"
#include "util/text.h"

#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define SEPARATORS "-_."
/* Kubernetes makes its random suffixes of these, so that they spell no words. */
#define GENERATED "bcdfghjklmnpqrstvwxz2456789"

enum {
    /* Pids wrap around to this. A lower number is more likely an instance's. */
    LOWEST_PID = 300,
    SHORT_PID_DIGITS = 3,
    POD_SUFFIX_LENGTH = 5,
    TAG_BITS = 24
};

/* These run other people's programs, or have a name that is made up at each start. */
static const char not_services[] =
    "user@*, ssh, sshd, ssh@*, sshd@*, dropbear*, *getty@*, *-getty, cron, crond, cronie, anacron, "
    "atd, rc-local, cloud-final, supervisor, supervisord, pm2, pm2-*, monit, runit, circus*, "
    "docker, containerd, crio, podman, kubelet, k3s, k3s-agent, nomad, slurmd, "
    "jenkins-agent, gitlab-runner, actions.runner.*, buildkite-agent*, hosted-compute-agent, "
    "tmux*, screen, code-server*, xrdp*, *vncserver*, run-[up][0-9]*, "
    "run-r[0-9a-f][0-9a-f][0-9a-f][0-9a-f]*";
static const char not_user_services[] = "app-*, dbus*, *terminal*, org.gnome.*, plasma-*, foot*";

static void append(char name[static SERVICE_NAME_SIZE], const char *part) {
    const char *slash = strrchr(name, '/');
    size_t used = strlen(name);
    if (*part && strcmp(slash ? slash + 1 : name, part) != 0)
        snprintf(name + used, SERVICE_NAME_SIZE - used, "%s%s", used ? "/" : "", part);
}

/* Cuts off the last -PART if its length is in that range and it has only those characters. */
static bool cut_suffix(char *name, const char *characters, size_t shortest, size_t longest) {
    char *dash = strrchr(name, '-');
    size_t length = dash && dash > name ? strlen(dash + 1) : 0;
    if (length < shortest || length > longest || strspn(dash + 1, characters) != length)
        return false;
    *dash = '\0';
    return true;
}

/* A Deployment's pod is NAME-HASH-RANDOM, and a CronJob's NAME-MINUTE-RANDOM. A DaemonSet's or a
 * Job's is NAME-RANDOM, and a StatefulSet's NAME-NUMBER. */
void service_name_of_pod(const char *pod, char workload[static SERVICE_NAME_SIZE]) {
    snprintf(workload, SERVICE_NAME_SIZE, "%s", pod);
    if (!cut_suffix(workload, DIGITS "abcdefghijklmnopqrstuvwxyz", POD_SUFFIX_LENGTH,
                    POD_SUFFIX_LENGTH) ||
        !cut_suffix(workload, GENERATED DIGITS "ae", 7, 10)) {
        snprintf(workload, SERVICE_NAME_SIZE, "%s", pod);
        if (!cut_suffix(workload, GENERATED, POD_SUFFIX_LENGTH, POD_SUFFIX_LENGTH))
            cut_suffix(workload, DIGITS, 1, 4);
    }
}

/* Returns false unless the unit alone says which instance of a program this is. Numbered instances
 * are workers, whereas named ones, as in tomcat@shop, may be anything. */
static bool append_unit(char name[static SERVICE_NAME_SIZE], const struct cgroup_owner *owner) {
    char unit[sizeof owner->unit];
    if (fnmatch("*.service", owner->unit, 0) != 0)
        return false;
    snprintf(unit, sizeof unit, "%.*s", (int)(strrchr(owner->unit, '.') - owner->unit),
             owner->unit);
    if (patterns_match(not_services, unit) ||
        (owner->is_user_unit && patterns_match(not_user_services, unit)))
        return false;
    char *instance = strchrnul(unit, '@');
    bool is_certain = !*instance || !instance[1 + strspn(instance + 1, DIGITS)];
    *instance = '\0';
    append(name, unit);
    return is_certain;
}

static bool starts_version(const char *at) {
    bool has_dash = *at == '-' || *at == '_';
    size_t digits = strspn(at + has_dash, DIGITS);
    const char *after = at + has_dash + digits;
    return digits >= VMCI_SERIAL_NUMBER_DIGITS ||
           (has_dash && digits && *after == '.' && strspn(after + 1, DIGITS));
}

/* A deploy turns shop-1.4.2.jar into shop-1.5.0.jar, and a build numbers the jars that it runs. */
static void append_program(char name[static SERVICE_NAME_SIZE], const char *program) {
    char plain[SERVICE_NAME_SIZE];
    const char *extension = strrchr(program, '.'), *at = program + 1;
    if (fnmatch("?*.[jw]ar", program, 0) != 0) {
        append(name, program);
        return;
    }
    while (at < extension && !starts_version(at))
        at++;
    snprintf(plain, sizeof plain, "%.*s%s", (int)(at - program), program, extension);
    append(name, plain);
}

void service_name(const char *program, uint64_t place, uint64_t subfolder,
                  const struct cgroup_owner *owner, const struct pod_names *pod,
                  char name[static SERVICE_NAME_SIZE]) {
    *name = '\0';
    bool is_certain = *pod->pod;
    if (is_certain) {
        snprintf(name, SERVICE_NAME_SIZE, "%s", pod->space);
        char workload[SERVICE_NAME_SIZE];
        service_name_of_pod(pod->pod, workload);
        append(name, workload);
        append(name, pod->container);
    } else {
        is_certain = append_unit(name, owner);
    }
    if (place)
        append_program(name, program);
    else
        append(name, program);
    if ((is_certain && !subfolder) || !place)
        return;
    /* Any two images may have an /app/app.js. A pod outlives the ids of its containers. */
    const char *id = *owner->pod_uid ? owner->pod_uid : owner->container_id;
    uint64_t hash = is_certain ? subfolder : text_hash(place, id, strlen(id));
    size_t used = strlen(name);
    snprintf(name + used, SERVICE_NAME_SIZE - used, "@%06x",
             (unsigned)(hash ^ hash >> TAG_BITS ^ hash >> 2 * TAG_BITS) & ((1U << TAG_BITS) - 1));
}

static size_t length_of_run_mark(const char *at, bool starts_word) {
    static const char time_shape[] = "dddd-dd-dd_dd-dd-dd";
    size_t length = 0;
    while (time_shape[length] && at[length] &&
           (time_shape[length] == 'd' ? strchr(DIGITS, at[length]) != NULL
                                      : at[length] == time_shape[length]))
        length++;
    if (!time_shape[length])
        return length;
    size_t label = strncmp(at, "pid", 3) == 0 ? 3 : 0, digits = strspn(at + label, DIGITS);
    /* Numbers of that length also name hosts and sizes, as in web301 and gc-512m. */
    bool is_short_pid = digits == SHORT_PID_DIGITS && starts_word &&
                        strchr(SEPARATORS, at[digits]) && strtol(at, NULL, 10) >= LOWEST_PID;
    return digits > (label ? 0 : SHORT_PID_DIGITS) || is_short_pid ? label + digits : 0;
}

void service_name_of_log(const char *stem, char name[static SERVICE_NAME_SIZE]) {
    size_t used = 0;
    for (const char *at = stem; *at && used + 1 < SERVICE_NAME_SIZE;) {
        size_t length = length_of_run_mark(at, at == stem || strchr(SEPARATORS, at[-1]));
        if (!length) {
            name[used++] = *at++;
            continue;
        }
        at += length;
        if (!used)
            at += strspn(at, SEPARATORS);
        else if (strchr(SEPARATORS, name[used - 1]))
            used--;
    }
    name[used] = '\0';
    if (!used)
        snprintf(name, SERVICE_NAME_SIZE, "%s", stem);
}
