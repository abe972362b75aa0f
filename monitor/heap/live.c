#include "heap/live.h"

#include "heap/place.h"
#include "inspect/door.h"
#include "inspect/request.h"
#include "inspect/room.h"
#include "source/procfs.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

const char heap_stage_dumping[] = "dumping the heap";
const char heap_stage_measuring[] = "measuring the heap";

enum {
    ANSWER_WITHIN_S = 30,
    DUMP_WITHIN_S = 3600,
    /* From here on the JVM writes parts, and then copies them into the dump. */
    RELEASE_MERGING = 22,
    /* A record's header over the smallest object's, and a class's record with its names. */
    EXTRA_BYTES_PER_OBJECT = 17,
    BYTES_PER_CLASS = 8 << 10
};

static char *ask(struct heap_job *job, const struct target *target, const char *command,
                 double seconds) {
    struct patience patience = patience_for(seconds, job->is_cancelled);
    return request_command(target, command, &patience, &job->problem);
}

/* No object's record is much over three times the object. NAN if unknown. */
static double bound_by_memory(const struct target *target) {
    char status[4096];
    identity_read_file(target->jvm.process.pid, "status", status, sizeof status);
    /* The JVM's own files are resident too, which more than makes up for the "much". */
    return 3 * 1024 *
           (procfs_number_after(status, "VmRSS:") + procfs_number_after(status, "VmSwap:") +
            fmax(procfs_number_after(status, "HugetlbPages:"), 0));
}

/* Closer, at the price of one more pause. A line is like "  1:  5000  120000  [B (java.base)". */
static double bound_by_histogram(struct heap_job *job, const struct target *target) {
    if (!job_report(job, heap_stage_measuring, NAN))
        return NAN;
    char *histogram = ask(job, target, "GC.class_histogram", DUMP_WITHIN_S);
    if (!histogram)
        return NAN;
    double bound = 0;
    for (char *rest = histogram, *line; (line = strsep(&rest, "\n"));) {
        if (!(line = strchr(line, ':')))
            continue;
        double instances = strtod(line + 1, &line), bytes = strtod(line, &line);
        line += strspn(line, " ");
        bool has_references = *line != '[' || line[1] == '[' || line[1] == 'L';
        /* A compressed reference is written in full. */
        bound += (has_references ? 2 : 1) * bytes + instances * EXTRA_BYTES_PER_OBJECT;
        if (strncmp(line, "java.lang.Class", strcspn(line, " ")) == 0)
            bound += instances * BYTES_PER_CLASS;
    }
    free(histogram);
    if (bound > 0)
        return bound;
    problem_set(&job->problem, "free some room, or set TMPDIR",
                "room is short, and it does not tell how large its heap is");
    return NAN;
}

static bool try_place(struct heap_job *job, const struct target *target, double bytes,
                      struct errand *errand, struct errand_report *report) {
    double limit = room_file_size_limit(job->pid);
    if (bytes > limit) {
        char fix[96];
        snprintf(fix, sizeof fix, "`prlimit --pid %d --fsize=unlimited`", job->pid);
        return problem_set(&job->problem, fix, "its file-size limit of %s is too low for a dump",
                           unit_for_people(UNIT_BYTES, limit).text);
    }
    int release = target->settings.release, copies = release && release < RELEASE_MERGING ? 1 : 2;
    struct patience patience = patience_for(ANSWER_WITHIN_S, job->is_cancelled);
    if (place_make(errand, target, copies * bytes, &patience, report))
        return true;
    errand_end(errand);
    job->problem = report->problem;
    return false;
}

static bool find_place(struct heap_job *job, const struct target *target, struct errand *errand,
                       struct errand_report *report) {
    double bytes = bound_by_memory(target);
    if (!isnan(bytes) && try_place(job, target, bytes, errand, report))
        return true;
    /* With no place for even a small dump, the JVM is spared the pause. */
    if (!try_place(job, target, 1 << 20, errand, report))
        return false;
    errand_end(errand);
    bytes = bound_by_histogram(job, target);
    return !isnan(bytes) && try_place(job, target, bytes, errand, report);
}

/* The folder is the JVM's user's, who must not lead root to someone else's file. */
static int open_dump(struct heap_job *job, const struct target *target, const char *path) {
    struct stat status;
    int fd = target_open_mapped(target, path);
    if (fd >= 0 && fstat(fd, &status) == 0 && status.st_uid == target->jvm.process.uid)
        return fd;
    problem_set(&job->problem, "set TMPDIR to another folder", "cannot read its dump %s: %s", path,
                fd < 0 ? strerror(-fd) : "it belongs to another user");
    if (fd >= 0)
        close(fd);
    return -1;
}

static int dump_into(struct heap_job *job, const struct target *target, const char *path) {
    char *command = memory_format("GC.heap_dump \"%s\"", path);
    char *reply = ask(job, target, command, DUMP_WITHIN_S);
    free(command);
    if (!reply)
        return -1;
    int fd = -1;
    if (strstr(reply, "Heap dump file created")) {
        fd = open_dump(job, target, path);
    } else {
        for (char *at = reply; (at = strchr(at, '\n'));)
            *at = at[1] ? ' ' : '\0';
        problem_set(&job->problem, "set TMPDIR to a folder with room that the JVM can write to",
                    "it wrote no whole dump: %s", reply);
    }
    free(reply);
    return fd;
}

int live_dump(struct heap_job *job, struct layout *layout) {
    struct target target;
    if (!job_report(job, "attaching", NAN) || !target_find(job->pid, &target, &job->problem) ||
        !door_check(&target, &job->problem))
        return -1;
    char *flags = ask(job, &target, "VM.flags -all", ANSWER_WITHIN_S);
    if (!flags)
        return -1;
    layout_from_flags(layout, flags, target.settings.release);
    free(flags);
    struct errand errand;
    struct errand_report place;
    if (!find_place(job, &target, &errand, &place))
        return -1;
    int fd = job_report(job, heap_stage_dumping, NAN) ? dump_into(job, &target, place.path) : -1;
    errand_end(&errand);
    return fd;
}
