/* A table of the host's processes. It persists between refreshes, so that each process needs to be
 * examined only occasionally. */
#ifndef HOST_PROCESS_TABLE_H
#define HOST_PROCESS_TABLE_H

#include "host/identity.h"

#include <dirent.h>

struct process_entry {
    pid_t pid;
    ino_t inode;          /* of /proc/PID, which changes when a pid is reused */
    long position;        /* in the listing of /proc */
    uint64_t started_ns;  /* 0 before the first check */
    uint64_t check_at_ns; /* when to read `threads` and `view` again */
    unsigned threads;     /* 0 if there are too few for a JVM */
    /* A hash of its mount namespace and root; 0 if they are ours, or if access is denied. */
    uint64_t view;
    pid_t inner_pid; /* 0 until process_table_may_be needs it */
    uint64_t pid_namespace;

    /* The sources keep their own state for the process here. */
    bool needs_shm_lookup; /* the table sets this at each check */
    uint64_t shm_dir_id;   /* of the /dev/shm that it sees; 0 if that is ours or unknown */
    bool skips_update;     /* the next one does not check it, however late that comes */
    bool has_row;
    unsigned inspected_threads;
    uint64_t inspect_at_ns;
};

/* A zeroed table is empty. */
struct process_table {
    DIR *proc;
    bool shows_own_pids;           /* it is the /proc of our PID namespace */
    struct process_entry *entries; /* sorted by pid */
    size_t count;
    uint64_t updated_ns, listed_ns; /* the latter is when all of /proc was listed */
    pid_t last_pids[2];   /* the kernel's latest, at two earlier updates; the older first */
    uint64_t last_pid_ns; /* when the second was read */
};

/* Adds every new process. One that has ended may stay for 10 s. */
void process_table_update(struct process_table *table);
/* The same, but it lists all of /proc, and so drops those too. */
void process_table_renew(struct process_table *table);
void process_table_free(struct process_table *table);

/* Returns NULL if the pid is absent. The entry is valid until the next update. */
struct process_entry *process_table_find(const struct process_table *table, pid_t pid);

/* Returns when to examine the process again. Most processes change only when they are young, so the
 * interval grows with their age, up to `max_interval_s`. */
uint64_t process_table_next_time(const struct process_table *table,
                                 const struct process_entry *entry, unsigned max_interval_s);

/* Returns whether the process may be the one with `inner_pid` in that PID namespace (0 for any). */
bool process_table_may_be(struct process_entry *entry, uint64_t pid_namespace, uint64_t inner_pid);

#endif
