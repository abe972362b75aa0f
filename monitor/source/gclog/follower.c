#include "source/gclog/follower.h"

#include "host/procfs.h"
#include "source/gclog/line_buffer.h"
#include "source/gclog/log_choice.h"
#include "util/times.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    /* How far back a first read goes, and how much a later one may catch up on. Someone who names
     * a JVM will wait a moment for its history. */
    BACKLOG_BYTES = 4 << 20,
    SELECTED_BACKLOG_BYTES = 64 << 20,
    /* The lines of one pause follow each other more closely. */
    QUIET_MS = 50,
    IDLE_CHECK_S = 30,
    /* A process's start is known to a clock tick, and so are the times of its files. */
    START_SLACK_MS = 20,
    DATE_SLACK_MS = 5000
};

struct log_follower {
    struct logging_jvm jvm;
    double process_start_time;
    off_t backlog_bytes;
    int folder;
    struct open_file file;
    off_t offset;
    struct open_files older; /* that the first read begins with */
    off_t first_offset;      /* in the first of them, or in `file` */
    struct life *life;

    /* The trial counts the lines of earlier JVMs, and the first read skips them. */
    bool is_trial, has_restarted, has_caught_up;
    size_t lines, skipped_lines;
    uint64_t checked_ns;
    struct line_buffer buffer;
};

/* Lines */

static struct life_scope scope_of(const struct logging_jvm *jvm) {
    return (struct life_scope){.since = jvm->since, .until = INFINITY, .id_limit = UINT64_MAX};
}

static void start_life(struct log_follower *follower, struct vm *vm, struct fleet *fleet) {
    struct life_scope scope = scope_of(&follower->jvm);
    free(follower->life);
    follower->life = life_new(vm, fleet, &scope);
    follower->life->process_start_time = follower->process_start_time;
    follower->life->jvm_start_time = fmax(follower->jvm.start_time, follower->process_start_time);
}

static void take_line(struct log_follower *follower, char *text) {
    struct log_line line;
    if (!*text || follower->has_restarted || follower->lines++ < follower->skipped_lines)
        return;
    log_line_parse(text, &line);
    if (line.format != FORMAT_UNPROVED && life_is_over_at(follower->life, &line)) {
        follower->has_restarted = !follower->is_trial;
        if (!follower->is_trial)
            return;
        follower->skipped_lines = follower->lines - 1;
        start_life(follower, follower->life->tally.vm, NULL);
    }
    life_add_line(follower->life, &line);
}

static bool has_passed_boundary(const struct log_follower *follower) {
    const struct life *life = follower->life;
    return !isnan(life->later_time) && (follower->is_trial || !life_awaits_cycle(life, UINT64_MAX));
}

static bool read_file(struct log_follower *follower, const struct open_file *file, off_t *offset) {
    struct line_buffer *buffer = &follower->buffer;
    while (*offset < file->size && !has_passed_boundary(follower)) {
        off_t left = file->size - *offset;
        ssize_t length = open_file_read(file, *offset, line_buffer_space(buffer),
                                        left < LINE_BLOCK_BYTES ? (size_t)left : LINE_BLOCK_BYTES);
        if (length <= 0)
            return length == 0;
        *offset += length;
        line_buffer_commit(buffer, (size_t)length);
        for (char *text; (text = line_buffer_next(buffer, false));)
            take_line(follower, text);
    }
    return true;
}

/* Skips to `offset`, and so also the rest of the line that it falls into. */
static void skip_to(struct log_follower *follower, off_t *offset, off_t target) {
    if (target <= *offset)
        return;
    *offset = target;
    follower->buffer.begin = follower->buffer.end = 0;
    follower->skipped_lines += follower->lines >= follower->skipped_lines
                                   ? follower->lines + 1 - follower->skipped_lines
                                   : 0;
}

static bool read_backlog(struct log_follower *follower) {
    off_t offset = 0;
    bool ok = true;
    follower->lines = follower->buffer.begin = follower->buffer.end = 0;
    skip_to(follower, &offset, follower->first_offset);
    for (size_t i = 0; ok && i < follower->older.count; i++, offset = 0)
        ok = read_file(follower, &follower->older.at[i], &offset);
    follower->offset = offset;
    return ok && read_file(follower, &follower->file, &follower->offset);
}

/* Finding the log */

static void drop_oldest(struct open_files *files, size_t count) {
    for (size_t i = 0; i < count; i++)
        close(files->at[i].fd);
    memmove(files->at, files->at + count, (files->count -= count) * sizeof *files->at);
}

/* Leaves the newest files that fit the backlog, and returns where to begin in the first. */
static off_t limit_backlog(struct open_files *files, off_t room) {
    size_t first = files->count;
    while (first > 0 && room > 0)
        room -= files->at[--first].size;
    drop_oldest(files, first);
    return room < 0 ? -room : 0;
}

/* A file that has been rotated keeps the name of the current one, so that each check finds it
 * renamed and looks for later ones. Only JDK 8 gives each current file a name of its own. */
static void switch_to(struct log_follower *follower, struct open_file file) {
    if (fnmatch("*.current", file.name, 0) != 0)
        memcpy(file.name, follower->file.name, sizeof file.name);
    close(follower->file.fd);
    follower->file = file;
}

static bool find_older_files(struct log_follower *follower) {
    struct open_files *older = &follower->older;
    const struct log_boundary *boundary = follower->jvm.boundary;
    follower->folder = open_file_folder(&follower->jvm.process, &follower->file);
    if (!open_files_rotated(&follower->jvm.process, follower->folder, &follower->file,
                            follower->process_start_time - START_SLACK_MS, false, older))
        return false;
    /* A file whose predecessor outlasted the boundary has nothing from before it. */
    while (boundary && older->count &&
           older->at[older->count - 1].changed_time > boundary->opened_time + DATE_SLACK_MS)
        switch_to(follower, older->at[--older->count]);
    off_t room = follower->backlog_bytes - follower->file.size;
    follower->first_offset = limit_backlog(older, room);
    return true;
}

static bool is_own_log(const struct log_follower *follower) {
    const struct life *life = follower->life;
    const struct log_clock *clock = &life->clock;
    const struct vmc_totals *totals = &life->tally.totals;
    double collections = (double)(totals->cycles - totals->concurrent_cycles);
    double age_ms = time_now_ms() - follower->process_start_time;
    bool has_uptime = stamp_has(&clock->zero, STAMP_UPTIME);
    /* JDK 8's banner has no time, but its flags promise some. */
    bool has_times =
        log_clock_has_date(clock) || has_uptime || (clock->zero.kinds && life->has_start) ||
        (life->format == FORMAT_JDK_8 && !totals->cycles && follower->file.number > STDERR_FILENO);
    if (!has_times || !(totals->cycles || life->facts.names_collector || life->has_pauses) ||
        life->has_doubles)
        return false;
    if (has_uptime &&
        (double)(clock->latest_ns - log_clock_origin_ns(clock)) / 1e6 > age_ms + DATE_SLACK_MS)
        return false;
    uint64_t origin_date_ns = log_clock_origin_ns(clock) + log_clock_unix_offset_ns(clock);
    if (log_clock_has_date(clock) && has_uptime &&
        (double)origin_date_ns / 1e6 < follower->process_start_time - DATE_SLACK_MS)
        return false;
    /* The counters were read first, and a busy JVM has collected again since. */
    return follower->file.number > STDERR_FILENO ||
           (!life->ids.missing && !(collections > 1.1 * follower->jvm.collections + 50));
}

/* Reads the backlog once without announcing anything. */
static bool pass_trial(struct log_follower *follower, struct vm *vm, struct fleet *fleet) {
    struct vm *scratch = vm_new();
    follower->is_trial = true;
    start_life(follower, scratch, NULL);
    if (follower->jvm.boundary)
        follower->life->scope.until = follower->jvm.boundary->opened_time + DATE_SLACK_MS;
    bool passed = read_backlog(follower);
    life_release(follower->life);
    passed = passed && is_own_log(follower);
    enum log_format format = follower->life->format;
    bool has_ids = follower->life->jdk8.has_ids;
    follower->is_trial = false;
    start_life(follower, vm, fleet);
    follower->life->format = format;
    follower->life->jdk8.has_ids = has_ids;
    vm_free(scratch);
    return passed;
}

struct log_follower *log_follower_open(const struct logging_jvm *jvm, struct vm *vm,
                                       struct fleet *fleet) {
    struct open_files files;
    if (!open_files_of(&jvm->process, &files) || !files.count)
        return NULL;
    struct log_follower *follower = xcalloc(1, sizeof *follower);
    follower->jvm = *jvm;
    follower->process_start_time = vm->row.start_time;
    follower->backlog_bytes = fleet->selection ? SELECTED_BACKLOG_BYTES : BACKLOG_BYTES;
    follower->folder = follower->file.fd = -1;
    const struct open_file *chosen = log_choice_pick(
        &jvm->process, vm->row.start_time - START_SLACK_MS, jvm->logs_to_stdout, &files);
    if (chosen) {
        follower->file = *chosen;
        follower->file.fd = dup(chosen->fd);
    }
    open_files_close(&files);
    /* The launcher creates the JVM in a new thread. */
    if (chosen && isnan(jvm->start_time))
        follower->jvm.start_time =
            vm->row.start_time +
            1000 * procfs_first_thread_delay_s(jvm->process.pid, jvm->process.start_ticks);
    bool is_found = chosen && find_older_files(follower) && pass_trial(follower, vm, fleet);
    follower->jvm.boundary = NULL;
    if (is_found)
        return follower;
    log_follower_close(follower);
    return NULL;
}

void log_follower_close(struct log_follower *follower) {
    if (!follower)
        return;
    open_files_close(&follower->older);
    if (follower->file.fd >= 0)
        close(follower->file.fd);
    if (follower->folder >= 0)
        close(follower->folder);
    free(follower->life);
    free(follower);
}

/* Following it */

static bool read_later_files(struct log_follower *follower) {
    struct open_files later;
    if (!open_files_rotated(&follower->jvm.process, follower->folder, &follower->file,
                            follower->process_start_time - START_SLACK_MS, true, &later))
        return false;
    off_t first_offset = limit_backlog(&later, follower->backlog_bytes);
    bool ok = true;
    for (size_t i = 0; i < later.count; i++) {
        switch_to(follower, later.at[i]);
        follower->offset = 0;
        skip_to(follower, &follower->offset, i ? 0 : first_offset);
        ok = ok && read_file(follower, &follower->file, &follower->offset);
    }
    return ok;
}

static bool read_new_lines(struct log_follower *follower) {
    bool was_renamed;
    if (!follower->has_caught_up) {
        follower->has_caught_up = read_backlog(follower);
        open_files_close(&follower->older);
        if (!follower->has_caught_up)
            return false;
    }
    if (!open_file_check(follower->folder, &follower->file, &was_renamed))
        return false;
    /* logrotate's copytruncate empties the file in place. */
    if (follower->file.size < follower->offset)
        follower->offset = 0;
    skip_to(follower, &follower->offset, follower->file.size - follower->backlog_bytes);
    return read_file(follower, &follower->file, &follower->offset) &&
           (!was_renamed || read_later_files(follower));
}

bool log_follower_read(struct log_follower *follower) {
    size_t lines = follower->lines;
    bool ok = read_new_lines(follower);
    struct life *life = follower->life;
    /* An agent's cycles must not overtake a pause that waits for more lines. */
    if (life->scope.handover_time || time_now_ms() - follower->file.changed_time >= QUIET_MS)
        life_release(life);
    /* From now on, each row of the VM is a sample. */
    life_stop_sampling(life);
    if (!ok)
        return false;
    uint64_t now_ns = vmc_now();
    if (follower->lines != lines || !follower->checked_ns)
        follower->checked_ns = now_ns;
    if (now_ns - follower->checked_ns > IDLE_CHECK_S * VMC_NS_PER_S) {
        follower->checked_ns = now_ns;
        if (!open_file_is_held(&follower->jvm.process, follower->folder, &follower->file))
            return false;
    }
    return !follower->has_restarted && !life->has_doubles;
}

void log_follower_finish(struct log_follower *follower) {
    read_new_lines(follower);
    life_flush(follower->life);
    life_stop_sampling(follower->life);
    life_fill_totals(follower->life);
}

/* Handing over to an agent */

void log_follower_set_boundary(struct log_follower *follower, const struct log_boundary *boundary) {
    struct life_scope *scope = &follower->life->scope;
    bool has_ids = life_has_ids(follower->life) && boundary->first_id >= 0;
    scope->until = has_ids ? boundary->first_time + QUIET_MS : boundary->opened_time;
    scope->id_limit = has_ids ? (uint64_t)boundary->first_id : UINT64_MAX;
    scope->handover_time = boundary->opened_time;
    scope->finishes_cycles = true;
}

bool log_follower_read_to_boundary(struct log_follower *follower) {
    struct life *life = follower->life;
    bool is_alive = log_follower_read(follower);
    life_fill_totals(life);
    /* A cycle that began later may be the agent's, though it has yet to publish it. */
    return is_alive && life_awaits_cycle(life, life_handover_ns(life));
}

struct life *log_follower_life(const struct log_follower *follower) {
    return follower->life;
}

const char *log_follower_name(const struct log_follower *follower) {
    return follower->file.name;
}
