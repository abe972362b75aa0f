/* The budget: the share of /dev/shm that the objects of all users and segments may take. */
#ifndef COMMON_SHM_BUDGET_H
#define COMMON_SHM_BUDGET_H

#include "layout.h"
#include "segment.h"

#include <dirent.h>

/* The ctime of the empty marker file .vmctop.SEGMENT.unwatched.UID is when a VM of that user last
 * found the budget spent. */
#define VMC_UNWATCHED_PREFIX "unwatched."

enum {
    VMC_BUDGET_SHARE = 16,
    /* With this much of the budget available, any agent can start. */
    VMC_SMALLEST_OBJECT_BYTES = 68 << 10,
    /* A starting VM lists no more files than this. */
    VMCI_MAX_LISTED = 1 << 17,
    /* A hidden file that is older than this was left by a VM that died while it started. */
    VMCI_HIDDEN_GRACE_S = 60
};

struct vmci_usage {
    uint64_t budget_bytes;
    uint64_t free_bytes;   /* of the whole file system */
    uint64_t taken_bytes;  /* by all users' objects, and by the claims for new ones */
    uint64_t owners_bytes; /* the part of that which belongs to one user */
};

/* The budget of the file system that `directory` is on. */
uint64_t vmci_budget_bytes(int directory);

/* Opens a listing with its own position. Returns NULL and sets errno on failure. */
DIR *vmci_list_directory(int directory);

/* Rounds a size up to this file's blocks, which may be huge pages. */
uint64_t vmci_whole_blocks(uint64_t bytes, const struct stat *file);

/* Adds up the objects in `directory`, except for the file with the inode `except`. */
int vmci_usage_measure(int directory, uid_t owner, ino_t except, struct vmci_usage *usage);

/* How many bytes the owner may still add. If negative, that much must be removed first. */
int64_t vmci_usage_available(const struct vmci_usage *usage);

/* If `file` is a marker of `segment` (of any, if that is NULL), returns its time. Else returns
 * 0. */
time_t vmci_unwatched_time(int directory, const char *file, const char *segment);

/* Creates or touches this user's marker. */
void vmci_unwatched_touch(const char *segment);

#endif
