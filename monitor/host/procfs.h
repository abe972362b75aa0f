/* The monitor's one reader of /proc.
 *
 * Reading a process's maps, smaps_rollup, cmdline or environ takes the lock on its address space
 * and can block for as long as that process is stuck, so do it inside run_with_timeout. The other
 * files never wait for the process. Every function here is thread-safe. */
#ifndef HOST_PROCFS_H
#define HOST_PROCFS_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

/* Use this as a pid for /proc/self. */
#define PROCFS_SELF ((pid_t)(-1))

/* A value, so that `procfs_path(...).text` can be an argument. */
struct procfs_path {
    char text[96];
};

/* Returns "/proc/PID/FILE". */
__attribute__((format(printf, 2, 3))) struct procfs_path procfs_path(pid_t pid,
                                                                     const char *file_format, ...);

/* Returns "/proc/self/fd/FD", a path that reaches one of our open descriptors. */
struct procfs_path procfs_fd_path(int fd);

/* Reads the start of /proc/PID/FILE and terminates it with a NUL. Returns the length, or 0. */
size_t procfs_read(pid_t pid, const char *file, char *text, size_t size);

/* Reads a link such as "exe" and terminates it with a NUL. On failure, `target` is empty and errno
 * is set. */
bool procfs_read_link(pid_t pid, const char *file, char *target, size_t size);

/* Calls `visit` with each record of /proc/PID/FILE, without its delimiter, until it returns false.
 * Returns false if the file cannot be opened. */
bool procfs_each_record(pid_t pid, const char *file, char delimiter,
                        bool (*visit)(char *record, void *context), void *context);

/* Returns the number that follows `label` in a file's text, or NAN if the label is absent. */
double procfs_number_after(const char *text, const char *label);

/* Like procfs_number_after, for a line that counts in kB. */
double procfs_bytes_after(const char *text, const char *label);

/* The fields of /proc/PID/stat that the monitor uses. */
struct procfs_stat {
    uint64_t start_ticks; /* with the pid, this identifies a process */
    bool is_zombie, is_stopped, is_kernel_thread;
    bool is_exiting;      /* it has lost its mappings, but may still hold its file locks */
    bool is_being_killed; /* SIGKILL is pending */
    int exit_code;        /* of a zombie, as from waitpid */
    uint64_t rss_pages;   /* may lack a few pages for each CPU */
    double cpu_us, threads, minor_faults, major_faults;
};

bool procfs_read_stat(pid_t pid, struct procfs_stat *stat);

/* Whether that process still has its pid, and has not begun to exit. */
bool procfs_is_running(pid_t pid, uint64_t start_ticks);

/* The fields of /proc/PID/status that the monitor uses. */
struct procfs_status {
    bool is_zombie, is_stopped;
    pid_t tgid;
    pid_t inner_pid; /* in its own PID namespace; 0 before Linux 4.1 */
    bool is_in_our_pid_namespace;
    uid_t uid; /* effective */
    gid_t gid;
    uint64_t caught_signals; /* bit N - 1 is set if signal N has a handler */
    double rss_bytes, peak_rss_bytes, anon_bytes, shmem_bytes, swap_bytes,
        hugetlb_bytes; /* NAN if absent */
};

/* On failure, `status` is as if every field were absent. */
bool procfs_read_status(pid_t pid, struct procfs_status *status);

/* Returns the age of a process that started at `start_ticks`. */
double procfs_uptime_s(uint64_t start_ticks);

/* One line of /proc/PID/maps. */
struct procfs_mapping {
    uint64_t start, end;
    bool is_readable, is_writable, is_executable, is_shared;
    ino_t inode;
    const char *path;  /* without " (deleted)"; empty if no file is mapped */
    const char *file;  /* the last component of the path */
    const char *label; /* the path, or a name such as "[heap]" */
    bool is_deleted;
};

/* Calls `visit` with each mapping until it returns false. Returns false if access is denied or the
 * process is gone. */
bool procfs_each_mapping(pid_t pid,
                         bool (*visit)(const struct procfs_mapping *mapping, void *context),
                         void *context);

/* Calls `visit` with each thread's id until it returns false. */
void procfs_each_thread_id(pid_t pid, bool (*visit)(pid_t thread, void *context), void *context);

/* Returns how long after the process its oldest other thread started, or 0. Since exec ends all
 * other threads, that leaves out a start script. */
double procfs_first_thread_delay_s(pid_t pid, uint64_t start_ticks);

/* Calls `visit` with each thread's name, which the kernel truncates to 15 bytes, until it returns
 * false. */
void procfs_each_thread(pid_t pid, bool (*visit)(const char *name, void *context), void *context);

/* How long a process's present threads have run, and have waited for a CPU. */
struct procfs_schedule {
    double run_us, wait_us; /* NAN if the kernel does not count them */
};

/* Adds up at most `max_threads`, the oldest first. */
struct procfs_schedule procfs_read_schedule(pid_t pid, int max_threads);

/* Returns the inode of a namespace such as "mnt", or 0 if access is denied. */
uint64_t procfs_namespace(pid_t pid, const char *kind);

/* Returns the process's `ulimit -f` in bytes, or INFINITY if it has none. */
double procfs_file_size_limit(pid_t pid);

/* From /proc/meminfo; NAN if unknown. */
struct host_memory {
    double total_bytes, available_bytes;
};

struct host_memory procfs_host_memory(void);

/* Returns the seconds since boot from /proc/uptime, or 0. */
double procfs_host_uptime_s(void);

/* Returns the kernel's boot id with its trailing newline, or an empty string. */
const char *procfs_boot_id(void);

#endif
