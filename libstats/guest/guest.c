#include "guest.h"

#include "../jvm/warn.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    BEAT_NS = 1000000000
};

static vmc_vm *_Atomic main_vm; /* set once it is open, for whichever thread exits */
/* Written before a program can start a second isolate. */
static char main_name[GUEST_NAME_SIZE / 2];

static const char *process_name(const char *script) {
    const char *given = getenv("VMC_NAME");
    return given && *given ? given : *script ? script : program_invocation_short_name;
}

void guest_name(char name[GUEST_NAME_SIZE], const char *script, const char *kind,
                uint64_t isolate) {
    if (isolate) {
        snprintf(name, GUEST_NAME_SIZE, "%.200s/%s-%" PRIu64,
                 *main_name ? main_name : process_name(""), kind, isolate);
        return;
    }
    snprintf(name, GUEST_NAME_SIZE, "%s", process_name(script));
    snprintf(main_name, sizeof main_name, "%s", process_name(script));
}

static const char *explain(int error) {
    return error == -EINVAL  ? "VMC_SEGMENT is no segment's name"
           : error == -ESRCH ? "VMC_GROUP is not in /etc/group; give its number instead"
           : error == -EFBIG ? "the file size limit (ulimit -f) is too low"
                             : strerror(-error);
}

void guest_open(struct guest *guest, const struct vmc_options *options) {
    int error = vmc_open(options, &guest->vm);
    guest->next_beat_ns = vmc_now() + BEAT_NS;
    if (error)
        warn_once("monitoring is off: cannot create an object in /dev/shm: %s", explain(error));
    if (!options->isolate)
        main_vm = guest->vm;
}

void guest_close(struct guest *guest) {
    /* The main VM stays mapped, since another thread may be in exit(). */
    if (guest->vm == main_vm)
        vmc_goodbye(guest->vm);
    else
        vmc_close(guest->vm);
    guest->vm = NULL;
}

vmc_vm *guest_main_vm(void) {
    return main_vm;
}

__attribute__((destructor)) static void say_goodbye(void) {
    vmc_goodbye(main_vm);
}

void guest_beat_if_due(struct guest *guest, uint64_t now_ns) {
    if (now_ns < guest->next_beat_ns)
        return;
    guest->next_beat_ns = now_ns + BEAT_NS;
    vmc_heartbeat(guest->vm);
}
