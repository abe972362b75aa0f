#include "source/memory/heap_pages.h"

#include <string.h>

enum {
    V8_PAGE_ALIGNMENT = 256 << 10,
    V8_MAX_HEADER_BYTES = 64 << 10,
    PYMALLOC_SIZE_CLASSES = 64,
    PYMALLOC_POOL_BYTES = 16 << 10,
    PYMALLOC_OLD_POOL_BYTES = 4 << 10 /* before Python 3.10 */
};

/* CPython's pool_header. */
struct pymalloc_pool {
    uint64_t blocks_in_use, free_block, next, previous;
    uint32_t arena, size_class, next_offset, max_next_offset;
};

/* V8 describes a page with the start and the end of the area for objects, side by side. */
static uint64_t v8_area_end(uint64_t page, const struct page_header *description) {
    for (size_t i = 0; i + 1 < COUNT_OF(description->words); i++) {
        uint64_t start = description->words[i], end = description->words[i + 1];
        if (start > page && start - page <= V8_MAX_HEADER_BYTES && end > start &&
            end - page <= UINT32_MAX)
            return end;
    }
    return 0;
}

/* From V8 13 on the area's ends lie apart, but the reservation's address and size do not. */
static uint64_t v8_reserved_end(const struct address_space *space, uint64_t page,
                                const struct page_header *description) {
    for (size_t i = 0; i + 1 < COUNT_OF(description->words); i++) {
        uint64_t bytes = description->words[i + 1];
        if (description->words[i] == page && bytes && bytes <= UINT32_MAX &&
            bytes % space->page_bytes == 0)
            return page + bytes;
    }
    return 0;
}

/* Newer releases keep the description in a block from malloc, to which the second word points. */
static uint64_t v8_page_bytes(struct address_space *space, uint64_t page,
                              const struct page_header *header) {
    if (page % V8_PAGE_ALIGNMENT)
        return 0;
    uint64_t end = v8_area_end(page, header);
    struct page_header description;
    if (!end && space_is_resident(space, header->words[1]) &&
        space_read(space, header->words[1], &description, sizeof description)) {
        end = v8_area_end(page, &description);
        end = end ? end : v8_reserved_end(space, page, &description);
    }
    return end ? end - page : 0;
}

/* A pool's last block starts one block's size before its end. Sizes go up in steps of 16 bytes, or
 * of 8 before Python 3.8. */
static uint64_t pymalloc_pool_bytes(uint64_t page, const struct page_header *header) {
    struct pymalloc_pool pool;
    memcpy(&pool, header, sizeof pool);
    for (uint64_t step = 16; step >= 8 && pool.size_class < PYMALLOC_SIZE_CLASSES; step /= 2) {
        uint64_t bytes = pool.max_next_offset + (pool.size_class + 1) * step;
        if ((bytes == PYMALLOC_POOL_BYTES || bytes == PYMALLOC_OLD_POOL_BYTES) &&
            page % bytes == 0 && (!pool.free_block || pool.free_block - page < bytes))
            return bytes;
    }
    return 0;
}

uint64_t heap_block_bytes(struct address_space *space, enum heap_layout layout, uint64_t page,
                          const struct page_header *header) {
    if (layout == HEAP_V8_PAGES)
        return v8_page_bytes(space, page, header);
    return layout == HEAP_PYMALLOC_POOLS ? pymalloc_pool_bytes(page, header) : 0;
}
