#include "inspect/room.h"

#include "model/units.h"
#include "source/bounded.h"
#include "source/identity.h"
#include "source/rooted.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/statvfs.h>
#include <unistd.h>
#include <vmc/segment.h>

enum {
    /* No VM's object is smaller. */
    SMALLEST_OBJECT = 280 << 10
};

struct look {
    pid_t pid;
    int error;
    struct statvfs volume;
};

static void look_at_shm(void *data) {
    struct look *look = data;
    int fd = rooted_open(look->pid, VMC_SHM_DIR, O_PATH | O_DIRECTORY);
    look->error = fd < 0 ? -fd : fstatvfs(fd, &look->volume) == 0 ? 0 : errno;
    if (fd >= 0)
        close(fd);
}

bool room_in_shm(pid_t pid, const char *whose, struct problem *problem) {
    struct look look = {.pid = pid, .error = ETIMEDOUT};
    bounded_run(look_at_shm, &look, sizeof look);
    const struct statvfs *volume = &look.volume;
    if (look.error)
        return problem_set(problem, "mount one: `mount -t tmpfs tmpfs " VMC_SHM_DIR "`",
                           "cannot open %s" VMC_SHM_DIR ": %s", whose, strerror(look.error));
    if (volume->f_flag & ST_RDONLY)
        return problem_set(problem, "`mount -o remount,rw " VMC_SHM_DIR "`",
                           "%s" VMC_SHM_DIR " is read-only", whose);
    /* A tmpfs without a limit counts no blocks. */
    double free_bytes = (double)volume->f_bavail * (double)volume->f_frsize;
    if ((volume->f_blocks && free_bytes < SMALLEST_OBJECT) ||
        (volume->f_files && !volume->f_favail))
        return problem_set(problem,
                           "`vmctop clean`, or enlarge it: `mount -o remount,size=1G " VMC_SHM_DIR
                           "`, or Docker's --shm-size",
                           "%s" VMC_SHM_DIR " is full: %s free", whose,
                           volume->f_favail ? unit_for_people(UNIT_BYTES, free_bytes).text
                                            : "no inodes");
    return true;
}

double room_file_size_limit(pid_t pid) {
    static const char label[] = "Max file size";
    char limits[4096], *end;
    identity_read_file(pid, "limits", limits, sizeof limits);
    char *line = strstr(limits, label);
    if (!line)
        return INFINITY;
    double bytes = strtod(line + strlen(label), &end);
    return end == line + strlen(label) ? INFINITY : bytes;
}

bool room_for_object(pid_t pid, struct problem *problem) {
    double limit = room_file_size_limit(pid);
    if (limit < SMALLEST_OBJECT) {
        char fix[96];
        snprintf(fix, sizeof fix, "`prlimit --pid %d --fsize=unlimited`", pid);
        return problem_set(problem, fix, "its file-size limit of %s is too low for the agent",
                           unit_for_people(UNIT_BYTES, limit).text);
    }
    return room_in_shm(pid, "its ", problem);
}
