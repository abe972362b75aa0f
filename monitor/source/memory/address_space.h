/* Another process's address space: its mappings, which of their pages are resident, and which part
 * of the account has claimed each page. Everything that is read from the process is untrusted.
 *
 * Residency comes from /proc/PID/pagemap, for which the kernel locks the address space for only
 * 2 MB at a time. smaps would hold that lock for a whole mapping, such as the heap. */
#ifndef SOURCE_MEMORY_ADDRESS_SPACE_H
#define SOURCE_MEMORY_ADDRESS_SPACE_H

#include "common/os/pagemap.h"
#include "model/memory.h"

#include <sys/types.h>

enum region_kind {
    REGION_ANONYMOUS,
    REGION_BRK,
    REGION_MAIN_STACK,
    REGION_FILE, /* mapped privately, so the pages that were written to are anonymous */
    REGION_SHARED
};

enum region_file {
    FILE_OTHER,
    FILE_LIBC,
    FILE_LIBJVM,
    FILE_ZGC_HEAP,
    FILE_SHM_OBJECT
};

/* An accessible mapping. */
struct region {
    uint64_t start, end;
    enum region_kind kind;
    enum region_file file;
    bool is_writable, is_executable;
    bool is_excluded; /* its pages are neither counted nor read */
    uint8_t *pages;   /* a byte for each, once one was needed */
};

enum {
    SPACE_CACHED_PAGES = 64
};

struct address_space {
    pid_t pid;
    struct pagemap pagemap;
    int memory_fd; /* negative without permission to ptrace */
    uint64_t page_bytes;
    struct region *regions; /* by address */
    size_t count, tracked_pages;
    char *cache;                         /* copies of pages, each in the slot of its number */
    uint64_t cached[SPACE_CACHED_PAGES]; /* their addresses; 0 for none */
    /* Unless the process may have forked, a page that is not its own is the kernel's zero page. */
    bool may_share_pages;

    uint64_t cpu_deadline_ns, steps;
    bool is_late;       /* the CPU time is used up, and every read now fails */
    bool is_incomplete; /* some pages could not be counted */
};

/* Returns false if the mappings may not be read. Call space_close in either case. */
bool space_open(struct address_space *space, pid_t pid, bool may_share_pages, uint64_t cpu_ns);
void space_close(struct address_space *space);

/* Leaves out a range whose size would make counting slow. Call it before anything is claimed. */
void space_exclude(struct address_space *space, uint64_t start, uint64_t end);

/* Returns NULL if nothing accessible was mapped there. */
struct region *space_region_at(const struct address_space *space, uint64_t address);

/* Copies the process's memory. It refuses a page in swap, which a read would bring back. */
bool space_read(struct address_space *space, uint64_t address, void *to, size_t size);

/* The same from a copy of the page, which may be from earlier in this account. A search that reads
 * many small objects thus needs one call for each page. It also refuses an unknown mapping. */
bool space_read_cached(struct address_space *space, uint64_t address, void *to, size_t size);

/* Returns 0 if the word cannot be read. */
uint64_t space_word(struct address_space *space, uint64_t address);

/* Whether the page is anonymous and counts towards RSS. */
bool space_is_resident(struct address_space *space, uint64_t address);

/* Returns PART_OTHER for a private page that nobody has claimed, and MEMORY_PARTS for any address
 * that cannot be claimed. */
enum memory_part space_owner(struct address_space *space, uint64_t address);

/* Gives a part the pages of the range that have no owner yet. */
void space_claim(struct address_space *space, uint64_t start, uint64_t end, enum memory_part part);

/* Returns how much of the range is anonymous and resident. It need not be aligned. */
uint64_t space_resident_bytes(struct address_space *space, uint64_t start, uint64_t end);

/* Returns how much of a shared mapping is resident. */
uint64_t space_shared_bytes(struct address_space *space, struct region *region);

/* Sums the resident anonymous pages by owner, over the regions that were looked at. */
void space_total(const struct address_space *space, double bytes[MEMORY_PARTS]);

static inline uint64_t space_page_of(const struct address_space *space, uint64_t address) {
    return address & ~(space->page_bytes - 1);
}

#endif
