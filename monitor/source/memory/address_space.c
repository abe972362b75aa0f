#include "source/memory/address_space.h"

#include "common/os/process.h"
#include "host/procfs.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

/* The bits of a byte in `pages`. */
enum {
    PAGE_OWNER = 0x0f, /* the part plus one, or 0 */
    PAGE_PRESENT = 0x10,
    PAGE_RESIDENT = 0x20,
    PAGE_SWAPPED = 0x40
};

enum {
    MAX_REGIONS = 1 << 20,
    MAX_TRACKED_PAGES = 64 << 20,
    STEPS_PER_CLOCK_READ = 64
};

static bool starts_with(const char *text, const char *start) {
    return strncmp(text, start, strlen(start)) == 0;
}

static enum region_kind kind_of(const struct procfs_mapping *mapping) {
    if (mapping->is_shared)
        return REGION_SHARED;
    if (mapping->inode)
        return REGION_FILE;
    if (strcmp(mapping->label, "[heap]") == 0)
        return REGION_BRK;
    if (strcmp(mapping->label, "[stack]") == 0)
        return REGION_MAIN_STACK;
    /* The others with a name, such as [vdso], are the kernel's. */
    return !*mapping->label || starts_with(mapping->label, "[anon:") ? REGION_ANONYMOUS
                                                                     : REGION_SHARED;
}

static enum region_file file_of(const struct procfs_mapping *mapping) {
    if (strcmp(mapping->file, "libc.so.6") == 0 || starts_with(mapping->file, "libc-2."))
        return FILE_LIBC;
    if (strcmp(mapping->file, "libjvm.so") == 0)
        return FILE_LIBJVM;
    if (mapping->is_shared && strstr(mapping->file, "java_heap"))
        return FILE_ZGC_HEAP;
    return starts_with(mapping->path, "/dev/shm/") ? FILE_SHM_OBJECT : FILE_OTHER;
}

static bool has_time(struct address_space *space) {
    if (++space->steps % STEPS_PER_CLOCK_READ == 0 &&
        vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) > space->cpu_deadline_ns)
        space->is_late = true;
    return !space->is_late;
}

static struct region *insert_region(struct address_space *space, size_t index) {
    /* The array doubles whenever its count is a power of two. */
    if (!(space->count & (space->count - 1)))
        space->regions = xreallocarray(space->regions, space->count ? 2 * space->count : 1,
                                       sizeof(struct region));
    struct region *region = &space->regions[index];
    memmove(region + 1, region, (space->count++ - index) * sizeof *region);
    return region;
}

static bool add_mapping(const struct procfs_mapping *mapping, void *context) {
    struct address_space *space = context;
    /* The list is read in pieces while it changes, so two mappings may seem to overlap. */
    uint64_t last_end = space->count ? space->regions[space->count - 1].end : 0;
    uint64_t start = mapping->start > last_end ? mapping->start : last_end;
    if (mapping->is_readable && start < mapping->end)
        *insert_region(space, space->count) =
            (struct region){start,
                            mapping->end,
                            kind_of(mapping),
                            file_of(mapping),
                            mapping->is_writable,
                            .is_executable = mapping->is_executable};
    space->is_incomplete = space->count >= MAX_REGIONS || !has_time(space);
    return !space->is_incomplete;
}

bool space_open(struct address_space *space, pid_t pid, bool may_share_pages, uint64_t cpu_ns) {
    *space = (struct address_space){
        .pid = pid,
        .pagemap = {.fd = open(procfs_path(pid, "pagemap").text, O_RDONLY | O_CLOEXEC)},
        .memory_fd = open(procfs_path(pid, "mem").text, O_RDONLY | O_CLOEXEC),
        .page_bytes = (uint64_t)getpagesize(),
        .may_share_pages = may_share_pages,
        .cpu_deadline_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) + cpu_ns};
    return space->pagemap.fd >= 0 && procfs_each_mapping(pid, add_mapping, space) && space->count;
}

void space_close(struct address_space *space) {
    for (size_t i = 0; i < space->count; i++)
        free(space->regions[i].pages);
    free(space->regions);
    free(space->cache);
    if (space->pagemap.fd >= 0)
        close(space->pagemap.fd);
    if (space->memory_fd >= 0)
        close(space->memory_fd);
}

/* Returns the index of the first region that ends after the address. */
static size_t first_after(const struct address_space *space, uint64_t address) {
    size_t low = 0, high = space->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (space->regions[middle].end > address)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

struct region *space_region_at(const struct address_space *space, uint64_t address) {
    size_t i = first_after(space, address);
    return i < space->count && space->regions[i].start <= address ? &space->regions[i] : NULL;
}

static void forget_pages(struct region *region) {
    free(region->pages);
    region->pages = NULL;
}

/* The kernel merges neighbouring mappings that have the same protection. */
static void split_at(struct address_space *space, uint64_t address) {
    struct region *region = space_region_at(space, address);
    if (!region || region->start == address)
        return;
    forget_pages(region);
    region = insert_region(space, (size_t)(region - space->regions));
    region[0].end = region[1].start = address;
}

void space_exclude(struct address_space *space, uint64_t start, uint64_t end) {
    split_at(space, space_page_of(space, start));
    split_at(space, space_page_of(space, end));
    for (size_t i = first_after(space, start); i < space->count && space->regions[i].end <= end;
         i++) {
        forget_pages(&space->regions[i]);
        space->regions[i].is_excluded = true;
    }
}

static uint8_t page_state(const struct address_space *space, uint64_t entry) {
    if (!(entry >> PAGEMAP_PRESENT))
        return entry >> PAGEMAP_SWAPPED & 1 ? PAGE_SWAPPED : 0;
    bool is_own = space->may_share_pages || entry >> PAGEMAP_EXCLUSIVE & 1;
    return is_own && !(entry >> PAGEMAP_FILE & 1) ? PAGE_PRESENT | PAGE_RESIDENT : PAGE_PRESENT;
}

static size_t page_count(const struct address_space *space, const struct region *region) {
    return (region->end - region->start) / space->page_bytes;
}

static bool load_pages(struct address_space *space, struct region *region) {
    if (region->pages || region->is_excluded)
        return region->pages;
    size_t count = page_count(space, region);
    if (count > MAX_TRACKED_PAGES - space->tracked_pages) {
        space->is_incomplete = region->is_excluded = true;
        return false;
    }
    space->tracked_pages += count;
    region->pages = xcalloc(count, 1);
    uint64_t entries[PAGEMAP_BATCH], first = region->start / space->page_bytes;
    for (size_t done = 0, got; done < count; done += got) {
        if (!has_time(space) ||
            !(got = vmci_read_pagemap(&space->pagemap, first + done, first + count, entries))) {
            space->is_incomplete = true;
            break;
        }
        for (size_t i = 0; i < got; i++)
            region->pages[done + i] = page_state(space, entries[i]);
    }
    return true;
}

/* Returns NULL unless the page is in a private mapping that is counted. */
static uint8_t *page_in(struct address_space *space, struct region *region, uint64_t address) {
    if (!region || region->kind == REGION_SHARED || !load_pages(space, region))
        return NULL;
    return &region->pages[(address - region->start) / space->page_bytes];
}

/* Each way of reading has a harm that the other lacks. /proc/PID/mem keeps the address space locked
 * while a file's page comes from disk. process_vm_readv gives a forked process its own copy of an
 * anonymous page. An address in no region may have been mapped since the list was read. */
static bool read_in_page(struct address_space *space, uint64_t address, void *to, size_t size) {
    struct region *region = space_region_at(space, address);
    const uint8_t *page = page_in(space, region, address);
    if (region && (!page || *page & PAGE_SWAPPED))
        return false;
    if (region && region->kind == REGION_FILE && !(*page & PAGE_PRESENT)) {
        // NOLINTNEXTLINE(performance-no-int-to-ptr): an address in the other process
        struct iovec local = {to, size}, remote = {(void *)(uintptr_t)address, size};
        return process_vm_readv(space->pid, &local, 1, &remote, 1, 0) == (ssize_t)size;
    }
    return pread(space->memory_fd, to, size, (off_t)address) == (ssize_t)size;
}

static bool copy_from_cache(struct address_space *space, uint64_t address, void *to, size_t size) {
    uint64_t page = space_page_of(space, address);
    size_t slot = page / space->page_bytes % SPACE_CACHED_PAGES;
    if (!space->cache)
        space->cache = xreallocarray(NULL, SPACE_CACHED_PAGES, space->page_bytes);
    char *copy = space->cache + slot * space->page_bytes;
    if (space->cached[slot] != page)
        space->cached[slot] =
            space_region_at(space, page) && read_in_page(space, page, copy, space->page_bytes)
                ? page
                : 0;
    if (space->cached[slot])
        memcpy(to, copy + (address - page), size);
    return space->cached[slot];
}

static bool read_by_page(struct address_space *space, uint64_t address, void *to, size_t size,
                         bool (*read)(struct address_space *, uint64_t, void *, size_t)) {
    for (size_t done = 0, step; done < size; done += step) {
        uint64_t in_page = space->page_bytes - (address + done) % space->page_bytes;
        step = in_page < size - done ? in_page : size - done;
        if (space->memory_fd < 0 || !has_time(space) ||
            !read(space, address + done, (char *)to + done, step))
            return false;
    }
    return true;
}

bool space_read(struct address_space *space, uint64_t address, void *to, size_t size) {
    return read_by_page(space, address, to, size, read_in_page);
}

bool space_read_cached(struct address_space *space, uint64_t address, void *to, size_t size) {
    return read_by_page(space, address, to, size, copy_from_cache);
}

uint64_t space_word(struct address_space *space, uint64_t address) {
    uint64_t word;
    return address && space_read(space, address, &word, sizeof word) ? word : 0;
}

bool space_is_resident(struct address_space *space, uint64_t address) {
    const uint8_t *page = page_in(space, space_region_at(space, address), address);
    return page && *page & PAGE_RESIDENT;
}

static enum memory_part owner_of(uint8_t page) {
    return page & PAGE_OWNER ? (enum memory_part)((page & PAGE_OWNER) - 1) : PART_OTHER;
}

enum memory_part space_owner(struct address_space *space, uint64_t address) {
    const uint8_t *page = page_in(space, space_region_at(space, address), address);
    return page ? owner_of(*page) : MEMORY_PARTS;
}

/* Returns the resident bytes in the range. Unless the part is PART_OTHER, it claims the range. */
static uint64_t visit_range(struct address_space *space, uint64_t start, uint64_t end,
                            enum memory_part part) {
    uint64_t resident = 0;
    for (size_t i = first_after(space, start); i < space->count && space->regions[i].start < end;
         i++) {
        struct region *region = &space->regions[i];
        uint64_t at = start > region->start ? start : region->start;
        uint64_t stop = end < region->end ? end : region->end;
        for (uint8_t *page = page_in(space, region, at); page && at < stop; page++) {
            uint64_t next = space_page_of(space, at) + space->page_bytes;
            if (*page & PAGE_RESIDENT)
                resident += (next < stop ? next : stop) - at;
            if (part != PART_OTHER && !(*page & PAGE_OWNER))
                *page |= (uint8_t)(part + 1);
            at = next;
        }
    }
    return resident;
}

void space_claim(struct address_space *space, uint64_t start, uint64_t end, enum memory_part part) {
    visit_range(space, start, end, part);
}

uint64_t space_resident_bytes(struct address_space *space, uint64_t start, uint64_t end) {
    return visit_range(space, start, end, PART_OTHER);
}

uint64_t space_shared_bytes(struct address_space *space, struct region *region) {
    uint64_t bytes = 0;
    for (size_t i = 0; load_pages(space, region) && i < page_count(space, region); i++)
        bytes += region->pages[i] & PAGE_PRESENT ? space->page_bytes : 0;
    return bytes;
}

void space_total(const struct address_space *space, double bytes[MEMORY_PARTS]) {
    memset(bytes, 0, MEMORY_PARTS * sizeof *bytes);
    for (const struct region *region = space->regions; region < space->regions + space->count;
         region++)
        for (size_t i = 0, count = region->pages ? page_count(space, region) : 0; i < count; i++)
            if (region->pages[i] & PAGE_RESIDENT)
                bytes[owner_of(region->pages[i])] += (double)space->page_bytes;
}
