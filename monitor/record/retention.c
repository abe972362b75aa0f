#include "record/retention.h"

#include "record/log.h"
#include "record/summaries.h"
#include "source/csv/folder.h"
#include "util/map.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>
#include <zlib.h>

enum {
    RUN_INTERVAL_S = 60
};

static bool write_compressed(FILE *from, int fd) {
    gzFile to = gzdopen(dup(fd), "wb");
    if (!to)
        return false;
    char block[1 << 16];
    bool ok = true;
    for (size_t got; ok && (got = fread(block, 1, sizeof block, from));)
        ok = gzwrite(to, block, (unsigned)got) > 0;
    struct stat status;
    ok = gzclose(to) == Z_OK && ok && !ferror(from) && fstat(fileno(from), &status) == 0;
    if (ok)
        futimens(fd, (struct timespec[]){status.st_atim, status.st_mtim});
    return ok && fsync(fd) == 0;
}

/* An existing .gz file is usually left over from a crash. But it may also be the complete file, of
 * which someone has copied a part back, so it is replaced only if it is a prefix of the plain one.
 */
static bool may_replace(const char *compressed, FILE *plain) {
    FILE *file = folder_open(compressed, O_RDONLY, "r");
    gzFile stream = file ? gzdopen(dup(fileno(file)), "rb") : NULL;
    bool is_prefix = file ? stream != NULL : errno == ENOENT || errno == EMEDIUMTYPE;
    char unpacked[4096], original[sizeof unpacked];
    for (int got; stream && is_prefix && (got = gzread(stream, unpacked, sizeof unpacked)) > 0;)
        is_prefix =
            fread(original, (size_t)got, 1, plain) && memcmp(original, unpacked, (size_t)got) == 0;
    if (stream)
        gzclose(stream);
    if (file)
        fclose(file);
    return is_prefix && fseek(plain, 0, SEEK_SET) == 0;
}

/* The plain file is deleted only after the compressed one is complete, synced and renamed. */
static void compress_file(const char *path, const char *temporary) {
    FILE *from = folder_open(path, O_RDONLY, "r");
    if (!from && errno == EMEDIUMTYPE)
        return;
    char *compressed = xasprintf("%s.gz", path);
    if (from && !may_replace(compressed, from)) {
        fclose(from);
        free(compressed);
        return;
    }
    FILE *to = folder_open(temporary, O_WRONLY | O_CREAT | O_EXCL, "w");
    if (from && to && write_compressed(from, fileno(to)) && rename(temporary, compressed) == 0)
        unlink(path);
    else
        log_message(LOG_WARNING, "cannot compress %s yet: %s", path, strerror(errno));
    unlink(temporary);
    if (from)
        fclose(from);
    if (to)
        fclose(to);
    free(compressed);
}

/* Returns the age in steady time, so that a clock step cannot make a file older. Returns NAN for a
 * file that must be left alone: one of the current hour, or one that the recorder did not name. */
static double age_ms(const struct folder_file *file, const struct clock *clock) {
    bool is_open =
        file->period + 1 == clock->steps.count && file->hour + HOUR_MS > clock_now(clock);
    return file->table && !is_open ? clock->steps.steady_time - file->steady_end : NAN;
}

/* Logs before deleting, because this process may be killed at any time. */
static bool remove_file(const struct folder_file *file, bool too_old,
                        struct retention_limits limits) {
    if (too_old)
        log_message(LOG_INFO, "deleting %s: it is older than %s (keep)", file->path,
                    unit_for_people(UNIT_S, limits.seconds).text);
    else
        log_message(LOG_NOTICE, "deleting %s: the recording is over %s (keep-size)", file->path,
                    unit_for_people(UNIT_BYTES, limits.bytes).text);
    if (unlink(file->path) == 0)
        return true;
    log_message(LOG_WARNING, "cannot delete %s: %s", file->path, strerror(errno));
    return false;
}

/* Returns the size of the summary that is named after the file, or 0, and deletes it if asked to.
 */
static double visit_summary(const struct folder_file *file, bool deletes) {
    char *path = folder_summary_path(file);
    struct stat status;
    bool exists = lstat(path, &status) == 0 && S_ISREG(status.st_mode);
    if (exists && deletes)
        unlink(path);
    free(path);
    return exists ? (double)status.st_size : 0;
}

/* Several files have one summary, so it is counted by its path. */
static double measure_recording(const struct vector *files) {
    struct map summaries = {0};
    double total = 0;
    for (size_t i = 0; i < files->count; i++) {
        const struct folder_file *file = files->items[i];
        if (!file->table)
            continue;
        char *path = folder_summary_path(file);
        size_t known = summaries.values.count;
        map_text(&summaries, path);
        total +=
            (double)file->bytes + (summaries.values.count > known ? visit_summary(file, false) : 0);
        free(path);
    }
    map_free(&summaries);
    return total;
}

static void remove_over_limits(const struct clock *clock, struct retention_limits limits) {
    struct vector files = {0};
    folder_list(clock->folder, &clock->steps, &files);
    double total = measure_recording(&files), last_removed_hour = NAN;
    /* All the tables of an hour are deleted together. */
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        bool too_old = age_ms(file, clock) >= limits.seconds * 1000;
        if (age_ms(file, clock) >= 0 &&
            (too_old || total > limits.bytes || file->steady_end == last_removed_hour) &&
            remove_file(file, too_old, limits)) {
            total -= (double)file->bytes + visit_summary(file, true);
            last_removed_hour = file->steady_end;
        }
    }
    vector_free_items(&files);
}

static void compress_and_expire(const struct clock *clock, struct retention_limits limits) {
    char *temporary = xasprintf("%s/" COMPRESSING_FILE, clock->folder);
    struct vector files = {0};
    unlink(temporary);
    /* The age limit is applied first, to free space for compressing. The size limit is applied
     * last, so that files count with their compressed size. */
    remove_over_limits(clock, (struct retention_limits){limits.seconds, INFINITY});
    folder_list(clock->folder, &clock->steps, &files);
    for (size_t i = 0; i < files.count; i++) {
        const struct folder_file *file = files.items[i];
        if (!isnan(age_ms(file, clock)) && !file->is_compressed && !file->is_sparse)
            compress_file(file->path, temporary);
    }
    remove_over_limits(clock, limits);
    /* Compressing a file makes its summary stale, so they come last. */
    summaries_update(clock->folder, (struct moment){clock->steps.count - 1,
                                                    floor(clock_now(clock) / HOUR_MS) * HOUR_MS});
    remove_over_limits(clock, limits);
    vector_free_items(&files);
    free(temporary);
}

bool retention_start_if_due(struct retention *retention, struct retention_limits limits,
                            const struct clock *clock, int lock_fd, double now_s) {
    if (retention->child > 0 && waitpid(retention->child, NULL, WNOHANG) != 0)
        retention->child = 0;
    double hour = floor(clock_now(clock) / HOUR_MS);
    if (retention->child > 0 || (now_s < retention->next_run_s && hour == retention->last_hour))
        return false;
    pid_t parent = getpid();
    *retention = (struct retention){fork(), now_s + RUN_INTERVAL_S, hour};
    if (retention->child != 0)
        return true;
    /* The child must neither keep the next recorder out nor run beside that one's own child. */
    close(lock_fd);
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) == 0 && getppid() == parent)
        compress_and_expire(clock, limits);
    _exit(0);
}

void retention_cancel(struct retention *retention) {
    if (retention->child > 0) {
        kill(retention->child, SIGKILL);
        waitpid(retention->child, NULL, 0);
    }
    *retention = (struct retention){0};
}
