#include "host/procfs.h"

#include "common/os/process.h"
#include "util/alloc.h"

#include <dirent.h>
#include <fcntl.h>
#include <math.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* Fields of /proc/PID/stat, as numbered in proc(5). */
enum {
    STAT_FLAGS = 9,
    STAT_USER_TICKS = 14,
    STAT_SYSTEM_TICKS = 15,
    STAT_THREADS = 20,
    STAT_RSS_PAGES = 24,
    STAT_PENDING_SIGNALS = 31,
    STAT_EXIT_CODE = 52
};

enum {
    PF_EXITING = 4, /* these two are in STAT_FLAGS */
    PF_KTHREAD = 0x200000,
    /* /proc/PID/status lists up to 65,536 groups before most of its fields. */
    MAX_STATUS_BYTES = 1 << 20,
    /* Columns of its Uid, Gid and NSpid lines. */
    COLUMN_EFFECTIVE = 2,
    COLUMN_INNERMOST = 64
};

struct procfs_path procfs_path(pid_t pid, const char *file_format, ...) {
    struct procfs_path path;
    size_t used = (size_t)(pid == PROCFS_SELF ? sprintf(path.text, "/proc/self/")
                                              : sprintf(path.text, "/proc/%d/", pid));
    va_list arguments;
    va_start(arguments, file_format);
    vsnprintf(path.text + used, sizeof path.text - used, file_format, arguments);
    va_end(arguments);
    return path;
}

struct procfs_path procfs_fd_path(int fd) {
    return procfs_path(PROCFS_SELF, "fd/%d", fd);
}

size_t procfs_read(pid_t pid, const char *file, char *text, size_t size) {
    int fd = open(procfs_path(pid, "%s", file).text, O_RDONLY | O_CLOEXEC);
    ssize_t got = fd < 0 ? 0 : read(fd, text, size - 1);
    if (fd >= 0)
        close(fd);
    size_t length = got > 0 ? (size_t)got : 0;
    text[length] = '\0';
    return length;
}

bool procfs_read_link(pid_t pid, const char *file, char *target, size_t size) {
    ssize_t length = readlink(procfs_path(pid, "%s", file).text, target, size - 1);
    target[length > 0 ? length : 0] = '\0';
    return length > 0;
}

bool procfs_each_record(pid_t pid, const char *file, char delimiter,
                        bool (*visit)(char *record, void *context), void *context) {
    FILE *stream = fopen(procfs_path(pid, "%s", file).text, "re");
    if (!stream)
        return false;
    /* Otherwise stdio would ask for the block size, and read a kilobyte at a time. */
    char buffer[4096], *record = NULL;
    setvbuf(stream, buffer, _IOFBF, sizeof buffer);
    size_t size = 0;
    for (ssize_t length; (length = getdelim(&record, &size, delimiter, stream)) > 0;) {
        if (record[length - 1] == delimiter)
            record[length - 1] = '\0';
        if (!visit(record, context))
            break;
    }
    free(record);
    fclose(stream);
    return true;
}

double procfs_number_after(const char *text, const char *label) {
    const char *line = strstr(text, label);
    return line ? strtod(line + strlen(label), NULL) : NAN;
}

double procfs_bytes_after(const char *text, const char *label) {
    return procfs_number_after(text, label) * 1024;
}

static double ticks_to_s(uint64_t ticks) {
    return (double)ticks / (double)sysconf(_SC_CLK_TCK);
}

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat) {
    char text[2048];
    procfs_read(pid, "stat", text, sizeof text);
    /* The state follows the command name, which may itself contain parentheses. */
    const char *after_name = strrchr(text, ')');
    if (!after_name || !after_name[1])
        return false;
    char state = after_name[2];
    uint64_t ticks =
        vmci_stat_field(text, STAT_USER_TICKS) + vmci_stat_field(text, STAT_SYSTEM_TICKS);
    *stat = (struct procfs_stat){
        .start_ticks = vmci_stat_field(text, VMCI_STAT_START_TICKS),
        .is_zombie = state == 'Z',
        .is_stopped = state == 'T' || state == 't',
        .is_exiting = vmci_stat_field(text, STAT_FLAGS) & PF_EXITING,
        .is_kernel_thread = vmci_stat_field(text, STAT_FLAGS) & PF_KTHREAD,
        .is_being_killed = vmci_stat_field(text, STAT_PENDING_SIGNALS) & 1U << (SIGKILL - 1),
        .exit_code = (int)vmci_stat_field(text, STAT_EXIT_CODE),
        .cpu_us = ticks_to_s(ticks * 1000000),
        .threads = (double)vmci_stat_field(text, STAT_THREADS),
        .rss_pages = vmci_stat_field(text, STAT_RSS_PAGES),
        .minor_faults = (double)vmci_stat_field(text, VMCI_STAT_MINOR_FAULTS),
        .major_faults = (double)vmci_stat_field(text, VMCI_STAT_MAJOR_FAULTS)};
    return true;
}

bool procfs_is_running(pid_t pid, uint64_t start_ticks) {
    struct procfs_stat stat;
    return procfs_read_stat(pid, &stat) && stat.start_ticks == start_ticks && !stat.is_zombie &&
           !stat.is_exiting;
}

/* Returns the number in that column of a status line, or in its last column if it has fewer. */
static uint64_t status_column(const char *text, const char *label, int column, int base) {
    char *at = strstr(text, label);
    uint64_t number = 0;
    if (!at)
        return 0;
    for (at += strlen(label); column-- > 0 && *at == '\t';)
        number = strtoull(at, &at, base);
    return number;
}

static struct procfs_status parse_status(const char *text) {
    pid_t tgid = (pid_t)status_column(text, "\nTgid:", 1, 10);
    char single_pid[32];
    snprintf(single_pid, sizeof single_pid, "\nNSpid:\t%d\n", tgid);
    return (struct procfs_status){
        .is_zombie = strstr(text, "\nState:\tZ"),
        .is_stopped = strstr(text, "\nState:\tT") || strstr(text, "\nState:\tt"),
        .tgid = tgid,
        .inner_pid = (pid_t)status_column(text, "\nNSpid:", COLUMN_INNERMOST, 10),
        .is_in_our_pid_namespace = strstr(text, single_pid),
        .uid = (uid_t)status_column(text, "\nUid:", COLUMN_EFFECTIVE, 10),
        .gid = (gid_t)status_column(text, "\nGid:", COLUMN_EFFECTIVE, 10),
        .caught_signals = status_column(text, "\nSigCgt:", 1, 16),
        .rss_bytes = procfs_bytes_after(text, "\nVmRSS:"),
        .peak_rss_bytes = procfs_bytes_after(text, "\nVmHWM:"),
        .anon_bytes = procfs_bytes_after(text, "\nRssAnon:"),
        .shmem_bytes = procfs_bytes_after(text, "\nRssShmem:"),
        .swap_bytes = procfs_bytes_after(text, "\nVmSwap:"),
        .hugetlb_bytes = procfs_bytes_after(text, "\nHugetlbPages:")};
}

bool procfs_read_status(pid_t pid, struct procfs_status *status) {
    char small[8192], *large = NULL;
    size_t length = procfs_read(pid, "status", small, sizeof small);
    if (length == sizeof small - 1) {
        large = xreallocarray(NULL, MAX_STATUS_BYTES, 1);
        length = procfs_read(pid, "status", large, MAX_STATUS_BYTES);
    }
    *status = parse_status(large ? large : small);
    free(large);
    return length > 0;
}

double procfs_uptime_s(uint64_t start_ticks) {
    return (double)vmci_clock_ns(CLOCK_BOOTTIME) / 1e9 - ticks_to_s(start_ticks);
}

struct mapping_visitor {
    bool (*visit)(const struct procfs_mapping *mapping, void *context);
    void *context;
};

static const char *skip_words(const char *text, int count) {
    while (count-- > 0) {
        text += strcspn(text, " ");
        text += strspn(text, " ");
    }
    return text;
}

/* A line reads: START-END PERMISSIONS OFFSET DEVICE INODE PATH. */
static bool parse_mapping(char *line, void *context) {
    static const char deleted[] = " (deleted)";
    const struct mapping_visitor *visitor = context;
    size_t length = strlen(line), tail = strlen(deleted);
    bool is_deleted = length > tail && strcmp(line + length - tail, deleted) == 0;
    if (is_deleted)
        line[length - tail] = '\0';
    const char *permissions = skip_words(line, 1), *path = strchrnul(line, '/');
    if (strnlen(permissions, 4) < 4 || !strchr(line, '-'))
        return true;
    struct procfs_mapping mapping = {.start = strtoull(line, NULL, 16),
                                     .end = strtoull(line + strcspn(line, "-") + 1, NULL, 16),
                                     .is_readable = permissions[0] == 'r',
                                     .is_writable = permissions[1] == 'w',
                                     .is_executable = permissions[2] == 'x',
                                     .is_shared = permissions[3] == 's',
                                     .inode = strtoull(skip_words(permissions, 3), NULL, 10),
                                     .path = path,
                                     .file = basename(path),
                                     .label = skip_words(permissions, 4),
                                     .is_deleted = is_deleted};
    return visitor->visit(&mapping, visitor->context);
}

bool procfs_each_mapping(pid_t pid,
                         bool (*visit)(const struct procfs_mapping *mapping, void *context),
                         void *context) {
    return procfs_each_record(pid, "maps", '\n', parse_mapping,
                              &(struct mapping_visitor){visit, context});
}

void procfs_each_thread_id(pid_t pid, bool (*visit)(pid_t thread, void *context), void *context) {
    DIR *threads = opendir(procfs_path(pid, "task").text);
    if (!threads)
        return;
    for (const struct dirent *thread; (thread = readdir(threads));)
        if (*thread->d_name != '.' && !visit((pid_t)strtol(thread->d_name, NULL, 10), context))
            break;
    closedir(threads);
}

/* Threads are listed in the order of their creation. */
static bool skip_leader(pid_t thread, void *context) {
    pid_t *found = context;
    bool is_leader = thread == *found;
    *found = thread;
    return is_leader;
}

double procfs_first_thread_delay_s(pid_t pid, uint64_t start_ticks) {
    pid_t thread = pid;
    struct procfs_stat stat;
    procfs_each_thread_id(pid, skip_leader, &thread);
    return procfs_read_stat(thread, &stat) && stat.start_ticks > start_ticks
               ? ticks_to_s(stat.start_ticks - start_ticks)
               : 0;
}

struct thread_file_visitor {
    pid_t pid;
    const char *name;
    bool (*visit)(const char *line, void *context);
    void *context;
};

static bool visit_thread_file(pid_t thread, void *context) {
    const struct thread_file_visitor *visitor = context;
    char file[48], line[80];
    snprintf(file, sizeof file, "task/%d/%s", thread, visitor->name);
    size_t length = procfs_read(visitor->pid, file, line, sizeof line);
    if (!length)
        return true;
    line[length - 1] = '\0';
    return visitor->visit(line, visitor->context);
}

/* Calls `visit` with the first line of one file of each thread, until it returns false. */
static void each_thread_file(pid_t pid, const char *name,
                             bool (*visit)(const char *line, void *context), void *context) {
    procfs_each_thread_id(pid, visit_thread_file,
                          &(struct thread_file_visitor){pid, name, visit, context});
}

void procfs_each_thread(pid_t pid, bool (*visit)(const char *name, void *context), void *context) {
    each_thread_file(pid, "comm", visit, context);
}

struct schedule_sum {
    struct procfs_schedule sum;
    int threads_left;
};

/* A line reads: RUN_NS WAIT_NS TIMESLICES. */
static bool add_schedule(const char *line, void *context) {
    struct schedule_sum *schedule = context;
    char *rest;
    schedule->sum.run_us += (double)strtoull(line, &rest, 10) / 1000;
    schedule->sum.wait_us += (double)strtoull(rest, NULL, 10) / 1000;
    return --schedule->threads_left > 0;
}

struct procfs_schedule procfs_read_schedule(pid_t pid, int max_threads) {
    struct schedule_sum schedule = {.threads_left = max_threads};
    each_thread_file(pid, "schedstat", add_schedule, &schedule);
    return schedule.sum.run_us > 0 ? schedule.sum : (struct procfs_schedule){NAN, NAN};
}

uint64_t procfs_namespace(pid_t pid, const char *kind) {
    char file[32], link[64];
    snprintf(file, sizeof file, "ns/%s", kind);
    const char *bracket = procfs_read_link(pid, file, link, sizeof link) ? strchr(link, '[') : NULL;
    return bracket ? strtoull(bracket + 1, NULL, 10) : 0;
}

double procfs_file_size_limit(pid_t pid) {
    static const char label[] = "Max file size";
    char limits[4096], *end;
    procfs_read(pid, "limits", limits, sizeof limits);
    const char *line = strstr(limits, label);
    if (!line)
        return INFINITY;
    double bytes = strtod(line + strlen(label), &end);
    return end == line + strlen(label) ? INFINITY : bytes;
}

struct host_memory procfs_host_memory(void) {
    char text[512] = "";
    vmci_read_text("/proc/meminfo", text, sizeof text);
    return (struct host_memory){procfs_bytes_after(text, "MemTotal:"),
                                procfs_bytes_after(text, "MemAvailable:")};
}

double procfs_host_uptime_s(void) {
    char text[64] = "";
    vmci_read_text("/proc/uptime", text, sizeof text);
    return strtod(text, NULL);
}

const char *procfs_boot_id(void) {
    static _Thread_local char boot_id[64];
    if (!*boot_id)
        vmci_read_text("/proc/sys/kernel/random/boot_id", boot_id, sizeof boot_id);
    return boot_id;
}
