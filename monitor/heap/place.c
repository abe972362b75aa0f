#include "heap/place.h"

#include "../../libstats/publish/object.h"
#include "heap/job.h"
#include "source/rooted.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/magic.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

#define DUMP_FILE "heap.hprof"

enum {
    SPARE_BYTES = 16 << 20,
    LONGEST_FOLDER = 512,
    TIDY_EVERY_MS = 100,
    TIDY_WITHIN_MS = 3600 * 1000
};

static bool is_in_memory(const struct statfs *volume) {
    return volume->f_type == TMPFS_MAGIC || volume->f_type == RAMFS_MAGIC;
}

double place_room(int fd, pid_t writer) {
    struct statfs volume;
    if (fstatfs(fd, &volume) != 0)
        return 0;
    /* A tmpfs without a limit counts no blocks. */
    double room = volume.f_blocks ? (double)volume.f_bavail * (double)volume.f_bsize : INFINITY;
    /* Half, since the GC before a dump touches memory too, and an excess gets the JVM killed. */
    if (is_in_memory(&volume))
        room = fmin(room, job_available_memory(writer) / 2);
    return fmax(room - SPARE_BYTES, 0);
}

static void empty(int folder) {
    DIR *files = fdopendir(openat(folder, ".", O_RDONLY | O_DIRECTORY));
    for (const struct dirent *entry; files && (entry = readdir(files));)
        unlinkat(folder, entry->d_name, 0);
    if (files)
        closedir(files);
}

/* Newer JDKs write parts beside the dump, and remove them as they merge them. If one went missing,
 * the JVM would complain on its stdout, so they are left to it while it lives. */
static void tidy(const struct errand *errand, int parent, const char *name, int folder) {
    for (int waited = 0; waited < TIDY_WITHIN_MS && target_is_alive(errand->target);
         waited += TIDY_EVERY_MS) {
        unlinkat(folder, DUMP_FILE, 0);
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno != ENOTEMPTY)
            return;
        poll(NULL, 0, TIDY_EVERY_MS);
    }
    empty(folder);
    unlinkat(parent, name, AT_REMOVEDIR);
}

/* False, with the reason, if the folder will not do. Otherwise it returns when all is over. */
static bool serve_in(const struct errand *errand, const char *path, char *why, size_t size) {
    int parent = rooted_open_at(errand->root, path, O_PATH | O_DIRECTORY);
    if (parent < 0) {
        snprintf(why, size, "%s: %s", path, strerror(-parent));
        return false;
    }
    double room = place_room(parent, errand->target->jvm.process.pid);
    if (room < *(const double *)errand->context) {
        struct statfs volume;
        snprintf(why, size, "%s: %s to spare%s", path, unit_for_people(UNIT_BYTES, room).text,
                 fstatfs(parent, &volume) == 0 && is_in_memory(&volume) ? " in memory" : "");
        return false;
    }
    char name[64];
    snprintf(name, sizeof name, "vmctop-heap-%016" PRIx64, vmci_random());
    umask(0);
    if (mkdirat(parent, name, S_IRWXU) != 0) {
        snprintf(why, size, "%s: %s", path, strerror(errno));
        return false;
    }
    int folder = openat(parent, name, O_PATH | O_DIRECTORY | O_NOFOLLOW);
    struct errand_report report = {.succeeded = true};
    snprintf(report.path, sizeof report.path, "%s/%s/" DUMP_FILE, path, name);
    errand_send(errand, &report);
    errand_is_ended(errand, -1);
    tidy(errand, parent, name, folder);
    return true;
}

/* The path goes into a diagnostic command, which has quotes but no escapes, and expands %p. */
static bool can_be_quoted(const char *path) {
    return path && *path == '/' && strlen(path) < LONGEST_FOLDER && !strpbrk(path, "\"%\\\n");
}

static void provide(struct errand *errand) {
    /* /var/tmp is the likeliest to be on a disk. */
    const char *const folders[] = {getenv("TMPDIR"), "/var/tmp", "/tmp", VMC_SHM_DIR};
    char reasons[400] = "";
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        char why[128];
        if (!can_be_quoted(folders[i]))
            continue;
        if (serve_in(errand, folders[i], why, sizeof why))
            return;
        size_t used = strlen(reasons);
        snprintf(reasons + used, sizeof reasons - used, "%s%s", used ? ", " : "", why);
    }
    struct errand_report report = {0};
    problem_set(&report.problem, "set TMPDIR to a folder with room that the JVM can write to",
                "there is no room for a dump of up to %s (%s)",
                unit_for_people(UNIT_BYTES, *(const double *)errand->context).text, reasons);
    errand_send(errand, &report);
}

bool place_make(struct errand *errand, const struct target *target, double needed_bytes,
                const struct patience *patience, struct errand_report *report) {
    *errand =
        (struct errand){.work = provide, .target = target, .context = &needed_bytes, .given = -1};
    bool is_made = errand_run(errand, patience, report);
    errand->context = NULL;
    return is_made;
}
