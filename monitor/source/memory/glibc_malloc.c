#include "source/memory/glibc_malloc.h"

#include <stddef.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    FAST_BINS = 10,
    BINS = 127,
    CHUNK_ALIGNMENT = 16,
    MIN_CHUNK_BYTES = 32,
    SIZE_FLAGS = 7,
    IS_MAPPED = 2,
    NOT_CONTIGUOUS = 2, /* in an arena's flags */
    /* Each arena but the main one consists of heaps with this size and alignment. */
    HEAP_BYTES = 64 << 20,
    MAX_HEAP_HEADER_BYTES = 64,
    /* Since glibc 2.43 the top chunk directly follows an arena's flags. */
    TOP_OFFSET_WITHOUT_FAST_BINS = 8,
    /* Safe-linking, since glibc 2.32, scrambles a fast bin's link with the link's own address. */
    SAFE_LINK_SHIFT = 12,

    MAX_ARENAS = 1 << 14,
    MAX_HEAPS = 1 << 16,
    MAX_LIBC_DATA_BYTES = 1 << 20,
    MAX_TRIES = 30,
    QUICK_TRIES = 10,
    RETRY_DELAY_US = 2000
};

struct chunk {
    uint64_t previous_size, size, forward, back;
};

/* The part of glibc's malloc_state that is the same in every release. */
struct arena {
    uint64_t top, last_remainder;
    struct bin {
        uint64_t first, last;
    } bins[BINS];
    uint32_t bin_map[4];
    uint64_t next;
};

/* The start of glibc's heap_info. */
struct heap {
    uint64_t arena, previous, bytes, accessible_bytes;
};

static uint64_t heap_of(uint64_t address) {
    return address & ~(uint64_t)(HEAP_BYTES - 1);
}

static uint64_t size_of(const struct chunk *chunk) {
    return chunk->size & ~(uint64_t)SIZE_FLAGS;
}

/* A bin poses as a chunk whose links are the bin's two words. */
static uint64_t bin_as_chunk(uint64_t top_address, int bin) {
    return top_address + offsetof(struct arena, bins) + (size_t)bin * sizeof(struct bin) -
           offsetof(struct chunk, forward);
}

static bool is_other_arena(uint64_t address) {
    return address && address - heap_of(address) <= MAX_HEAP_HEADER_BYTES;
}

static uint64_t next_arena(struct address_space *space, const struct glibc_malloc *malloc,
                           uint64_t arena) {
    return space_word(space, arena + malloc->top_offset + offsetof(struct arena, next));
}

/* The arenas form a ring, which closes only if the offset is right. */
static bool closes_ring(struct address_space *space, const struct glibc_malloc *malloc) {
    uint64_t arena = next_arena(space, malloc, malloc->main_arena);
    for (int i = 0; i < MAX_ARENAS && is_other_arena(arena); i++)
        arena = next_arena(space, malloc, arena);
    return arena == malloc->main_arena;
}

static bool is_main_arena(struct address_space *space, uint64_t top_address,
                          struct glibc_malloc *malloc) {
    /* From glibc 2.27, before it, and from 2.43. */
    static const uint64_t top_offsets[] = {96, 88, TOP_OFFSET_WITHOUT_FAST_BINS};
    for (size_t i = 0; i < COUNT_OF(top_offsets); i++) {
        *malloc = (struct glibc_malloc){top_address - top_offsets[i], top_offsets[i]};
        if (closes_ring(space, malloc))
            return true;
    }
    return false;
}

/* libc exports no symbol for it. Its last bin is never used, and so points to itself. */
static bool find_main_arena_in(struct address_space *space, const struct region *data,
                               struct glibc_malloc *malloc) {
    size_t size = data->end - data->start;
    if (size > MAX_LIBC_DATA_BYTES)
        return false;
    char *copy = xcalloc(size, 1);
    bool is_read = space_read(space, data->start, copy, size), is_found = false;
    for (size_t at = 0; is_read && !is_found && at + sizeof(struct arena) <= size;
         at += sizeof(uint64_t)) {
        const struct arena *arena = (const void *)(copy + at);
        uint64_t top_address = data->start + at, unused = bin_as_chunk(top_address, BINS - 1);
        is_found = arena->bins[BINS - 1].first == unused && arena->bins[BINS - 1].last == unused &&
                   is_main_arena(space, top_address, malloc);
    }
    free(copy);
    return is_found;
}

static bool find_main_arena(struct address_space *space, struct glibc_malloc *malloc) {
    for (const struct region *region = space->regions; region < space->regions + space->count;
         region++)
        if (region->file == FILE_LIBC && region->is_writable &&
            find_main_arena_in(space, region, malloc))
            return true;
    return false;
}

/* If brk has ever failed, the main arena goes on in mappings that nothing lists. Its top chunk is
 * in libc itself until the first block is allocated. */
static bool uses_brk(struct address_space *space, const struct glibc_malloc *malloc) {
    uint64_t lock_and_flags = space_word(space, malloc->main_arena);
    uint64_t top = space_word(space, malloc->main_arena + malloc->top_offset);
    const struct region *region = space_region_at(space, top);
    return top && !(lock_and_flags >> 32 & NOT_CONTIGUOUS) &&
           (!region || region->file != FILE_LIBC);
}

static bool read_heap(struct address_space *space, uint64_t start, uint64_t arena,
                      struct heap *heap) {
    return space_read(space, start, heap, sizeof *heap) && heap->arena == arena &&
           heap->accessible_bytes <= HEAP_BYTES;
}

/* With `claims` false, this only checks that the heaps can be listed. */
static bool visit_heaps(struct address_space *space, const struct glibc_malloc *malloc,
                        bool claims) {
    int heaps = 0;
    for (uint64_t arena = next_arena(space, malloc, malloc->main_arena);
         arena != malloc->main_arena; arena = next_arena(space, malloc, arena)) {
        struct heap heap = {.previous = heap_of(space_word(space, arena + malloc->top_offset))};
        do {
            uint64_t start = heap.previous;
            if (++heaps > MAX_HEAPS || !read_heap(space, start, arena, &heap))
                return false;
            if (claims)
                space_claim(space, start, start + heap.accessible_bytes, PART_MALLOC);
        } while (heap.previous);
    }
    return true;
}

bool glibc_claim_arenas(struct address_space *space, struct glibc_malloc *malloc) {
    if (!find_main_arena(space, malloc) || !uses_brk(space, malloc) ||
        !visit_heaps(space, malloc, false))
        return false;
    for (const struct region *region = space->regions; region < space->regions + space->count;
         region++)
        if (region->kind == REGION_BRK)
            space_claim(space, region->start, region->end, PART_MALLOC);
    return visit_heaps(space, malloc, true);
}

static bool read_chunk(struct address_space *space, uint64_t address, struct chunk *chunk) {
    return address % CHUNK_ALIGNMENT == 0 && space_read(space, address, chunk, sizeof *chunk) &&
           size_of(chunk) >= MIN_CHUNK_BYTES && size_of(chunk) % CHUNK_ALIGNMENT == 0 &&
           address + size_of(chunk) > address;
}

/* Every chunk must point back to the one before it, so the walk cannot go round in a circle. The
 * first is excepted, because that is where the process adds chunks. */
static double bin_bytes(struct address_space *space, uint64_t bin) {
    double bytes = 0;
    uint64_t first = space_word(space, bin + offsetof(struct chunk, forward)), before = 0;
    struct chunk chunk;
    for (uint64_t at = first; at != bin; before = at, at = chunk.forward) {
        if (!read_chunk(space, at, &chunk) || (before && (chunk.back != before || at == first)))
            return NAN;
        bytes += (double)space_resident_bytes(space, at, at + size_of(&chunk));
    }
    return bytes;
}

/* The chunks of a fast bin all have one size. A link is a plain or a scrambled address, and only
 * one of the two readings lies in an arena. Brent's method detects a circle. */
static double fast_bin_bytes(struct address_space *space, uint64_t bin, uint64_t chunk_bytes) {
    double bytes = 0;
    struct chunk chunk;
    for (uint64_t at = space_word(space, bin), seen = 0, count = 1; at; count++) {
        if (at == seen || !read_chunk(space, at, &chunk) || size_of(&chunk) != chunk_bytes)
            return NAN;
        bytes += (double)chunk_bytes;
        if (!(count & (count - 1)))
            seen = at;
        uint64_t plain = chunk.forward;
        uint64_t scrambled = plain ^ (at + offsetof(struct chunk, forward)) >> SAFE_LINK_SHIFT;
        bool is_plain =
            !plain || (plain % CHUNK_ALIGNMENT == 0 && space_owner(space, plain) == PART_MALLOC);
        at = scrambled && is_plain ? plain : scrambled;
    }
    return bytes;
}

/* `fast_chunk_bytes` is 0 for an ordinary bin. */
static double list_bytes(struct address_space *space, uint64_t bin, uint64_t fast_chunk_bytes) {
    double bytes = NAN;
    for (int i = 0; i < MAX_TRIES && isnan(bytes) && !space->is_late; i++) {
        /* The thread that is changing the list may be waiting for our core. */
        if (i >= QUICK_TRIES)
            usleep(RETRY_DELAY_US);
        bytes =
            fast_chunk_bytes ? fast_bin_bytes(space, bin, fast_chunk_bytes) : bin_bytes(space, bin);
    }
    return space->is_late ? NAN : bytes;
}

/* The top chunk is in no list, and reaches to the end of its heap. */
static double top_bytes(struct address_space *space, uint64_t top, bool is_main) {
    uint64_t end = top;
    struct heap heap;
    if (is_main)
        for (const struct region *region;
             (region = space_region_at(space, end)) && region->kind == REGION_BRK;)
            end = region->end;
    else if (space_read(space, heap_of(top), &heap, sizeof heap) &&
             heap.accessible_bytes <= HEAP_BYTES)
        end = heap_of(top) + heap.accessible_bytes;
    return (double)space_resident_bytes(space, top, end);
}

static double arena_free_bytes(struct address_space *space, const struct glibc_malloc *malloc,
                               uint64_t address) {
    uint64_t top_address = address + malloc->top_offset, fast_bins[FAST_BINS] = {0};
    uint64_t fast_address = top_address - sizeof fast_bins;
    struct arena arena;
    if (!space_read(space, top_address, &arena, sizeof arena) ||
        (malloc->top_offset != TOP_OFFSET_WITHOUT_FAST_BINS &&
         !space_read(space, fast_address, fast_bins, sizeof fast_bins)))
        return NAN;
    double bytes = top_bytes(space, arena.top, address == malloc->main_arena);
    for (int i = 0; i < BINS && !isnan(bytes); i++)
        if (arena.bins[i].first != bin_as_chunk(top_address, i))
            bytes += list_bytes(space, bin_as_chunk(top_address, i), 0);
    for (size_t i = 0; i < FAST_BINS && !isnan(bytes); i++)
        if (fast_bins[i])
            bytes += list_bytes(space, fast_address + i * sizeof *fast_bins,
                                MIN_CHUNK_BYTES + i * CHUNK_ALIGNMENT);
    return bytes;
}

double glibc_free_bytes(struct address_space *space, const struct glibc_malloc *malloc) {
    double bytes = 0;
    uint64_t arena = malloc->main_arena;
    for (int i = 0; i < MAX_ARENAS && !isnan(bytes); i++) {
        bytes += arena_free_bytes(space, malloc, arena);
        arena = next_arena(space, malloc, arena);
        if (arena == malloc->main_arena)
            return bytes;
    }
    return NAN;
}

uint64_t glibc_mapped_block_bytes(const struct address_space *space, const uint64_t *words) {
    return !words[0] && words[1] % space->page_bytes == IS_MAPPED ? words[1] - IS_MAPPED : 0;
}

uint64_t glibc_block_bytes(uint64_t size_word) {
    uint64_t size = size_of(&(struct chunk){.size = size_word});
    bool is_size = size >= MIN_CHUNK_BYTES && size < HEAP_BYTES && size % CHUNK_ALIGNMENT == 0 &&
                   !(size_word & IS_MAPPED);
    return is_size ? size - sizeof size_word : 0;
}
