#include "source/shm/pool_file.h"

#include "common/shm/pool_format.h"
#include "source/records.h"
#include "util/text.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    WINDOW_BYTES = 8192,
    /* Each page of the index leads to the strings that start in this many granules. */
    PAGE_GRANULES = 16,
    BATCH_REFS = 64,
    MAX_ROWS = 500000,
    /* So many walks try for a moment without a change. Any later one need only reach the end. */
    QUIET_ATTEMPTS = 2,
    MAX_ATTEMPTS = 6
};

static const char damaged[] = "its file is damaged", busy[] = "it changed during every read",
                  too_large[] = "it has too many versions or strings to list";

struct string {
    pool_ref ref;
    uint32_t bytes; /* with its header; 0 once a version has claimed it */
};

/* An entry that may keep strings and a jar in the pool. */
struct owner {
    struct pool_entry *entry;
    pool_ref ref, loader;
    uint64_t refs_offset;
    uint32_t ref_count;
};

struct walk {
    int fd;
    const struct pool_header *header; /* a copy */
    struct pool_account *account;
    uint64_t steps_left;
    size_t rows;
    struct holder *holders[MAX_MEMBERS]; /* NULL where no member lives */
    struct vector owners;                /* owns its items */
    struct map garbage;                  /* indexes entries by their interned name */

    struct string *strings; /* in the order of the file */
    size_t string_count, string_capacity;
    uint32_t *first_strings; /* for each page, the index of its first string plus 1 */

    uint64_t window_offset;
    size_t window_bytes;
    _Alignas(struct item) char window[WINDOW_BYTES];
};

/* Returns a copy of these bytes of the file, which the next call may overwrite, or NULL. */
static const void *fetch(struct walk *walk, uint64_t offset, size_t bytes) {
    if (offset < walk->window_offset || offset + bytes > walk->window_offset + walk->window_bytes) {
        ssize_t got = pread(walk->fd, walk->window, WINDOW_BYTES, (off_t)offset);
        walk->window_offset = offset;
        walk->window_bytes = got > 0 ? (size_t)got : 0;
        if (bytes > walk->window_bytes)
            return NULL;
    }
    return walk->window + (offset - walk->window_offset);
}

static bool spend(struct walk *walk, uint64_t steps) {
    if (steps > walk->steps_left || walk->rows > MAX_ROWS)
        return false;
    walk->steps_left -= steps;
    return true;
}

static const char *intern(struct walk *walk, const char *text, size_t size) {
    char clean[MAX_NAME_BYTES + 1];
    text_clean(clean, sizeof clean, text, size);
    return *clean ? map_text(&walk->account->texts, clean) : NULL;
}

/* A dead member's holds stay in the file until another member notices, but keep nothing. */
static bool is_alive(int fd, unsigned slot) {
    struct flock probe = {
        .l_type = F_WRLCK, .l_whence = SEEK_SET, .l_start = RANGE_OF_MEMBER(slot), .l_len = 1};
    return fcntl(fd, F_OFD_GETLK, &probe) != 0 || probe.l_type != F_UNLCK;
}

static void list_members(struct walk *walk) {
    const struct pool_header *header = walk->header;
    const struct shared_gc *latest = header->gc.phase == GC_IDLE ? &header->last_gc : &header->gc;
    for (unsigned slot = 0; slot < MAX_MEMBERS; slot++) {
        const struct member *member = &header->members[slot];
        if (!member->joined || !is_alive(walk->fd, slot))
            continue;
        struct holder *holder = walk->holders[slot] = xcalloc(1, sizeof *holder);
        *holder = (struct holder){.token = member->token,
                                  .name = intern(walk, member->name, sizeof member->name),
                                  .pid = NAN,
                                  .has_collector = member->has_collector,
                                  .owes_contribution =
                                      latest->phase == GC_START || set_has(&latest->pending, slot)};
        vector_add(&walk->account->holders, holder);
    }
}

static void add_string(struct walk *walk, pool_ref ref, uint32_t bytes) {
    if (walk->string_count == walk->string_capacity) {
        walk->string_capacity = MAX(1024, 2 * walk->string_capacity);
        walk->strings = xreallocarray(walk->strings, walk->string_capacity, sizeof *walk->strings);
    }
    if (!walk->first_strings)
        walk->first_strings =
            xcalloc(walk->header->geometry.end / PAGE_GRANULES + 1, sizeof *walk->first_strings);
    walk->strings[walk->string_count++] = (struct string){ref, bytes};
    if (!walk->first_strings[ref / PAGE_GRANULES])
        walk->first_strings[ref / PAGE_GRANULES] = (uint32_t)walk->string_count;
}

/* Returns the index of the first string in the ref's page, or string_count if there is none. */
static size_t page_start(const struct walk *walk, pool_ref ref) {
    bool is_indexed = ref && walk->first_strings && ref < walk->header->geometry.end;
    size_t first = is_indexed ? walk->first_strings[ref / PAGE_GRANULES] : 0;
    return first ? first - 1 : walk->string_count;
}

/* Returns NULL for a string that was stored after the walk had passed its place. */
static struct string *find_string(const struct walk *walk, size_t start, pool_ref ref) {
    for (size_t i = start; i < walk->string_count && walk->strings[i].ref <= ref; i++)
        if (walk->strings[i].ref == ref)
            return &walk->strings[i];
    return NULL;
}

static void claim(struct string *string, struct pool_bytes *bytes) {
    if (!string || !string->bytes)
        return;
    uint64_t text_bytes = string->bytes - sizeof(struct block);
    bytes->strings += (double)text_bytes;
    bytes->overhead += (double)(granules_for(string->bytes) * GRANULE - text_bytes);
    string->bytes = 0;
}

static struct pool_entry *add_entry(struct walk *walk, const struct pool_entry *entry) {
    struct pool_entry *added = xcalloc(1, sizeof *added);
    *added = *entry;
    vector_add(&walk->account->entries, added);
    walk->rows++;
    return added;
}

/* A busy pool is mostly garbage, so that has one entry for each name. */
static void add_garbage(struct walk *walk, const struct pool_entry *entry) {
    struct pool_entry *sum = map_find_pointer(&walk->garbage, &entry->name, sizeof(char *));
    if (!sum) {
        map_put_pointer(&walk->garbage, &entry->name, sizeof(char *), add_entry(walk, entry));
        return;
    }
    pool_bytes_add(&sum->bytes, entry->bytes);
    sum->version = NAN;
    sum->retired = fmax(sum->retired, entry->retired);
}

static enum pool_part part_of(const struct item *item, bool is_held) {
    enum block_kind kind = block_kind(&item->block);
    if (item->state != ITEM_NAMED && !is_held)
        return POOL_PART_GARBAGE;
    if (kind != BLOCK_VERSION)
        return kind == BLOCK_LOADER ? POOL_PART_JAR : POOL_PART_LOCK;
    return item->state == ITEM_NAMED     ? POOL_PART_CURRENT
           : item->state == ITEM_RETIRED ? POOL_PART_OLD
                                         : POOL_PART_BUILDING;
}

static struct pool_bytes bytes_of(const struct item *item) {
    /* A table's data is only the order of its entries. */
    double data = shape_is_table(item->shape) ? 0 : (double)item->data_bytes;
    double content = (double)(block_bytes(&item->block) - sizeof item->block);
    return (struct pool_bytes){.data = data,
                               .metadata = content - data,
                               .overhead =
                                   (double)block_granules(&item->block) * GRANULE - content};
}

static bool add_item(struct walk *walk, pool_ref ref, const struct item *item) {
    bool has_version = item->state >= ITEM_NAMED;
    if (item->block.hash != hash_key(item_name(item), item->name_bytes) ||
        (has_version && item->head_checksum != item_head_checksum(item)))
        return false;
    struct holder *holders[MAX_MEMBERS];
    unsigned count = 0;
    for (unsigned slot = 0; slot < MAX_MEMBERS; slot++)
        if (walk->holders[slot] && set_has(&item->holders, slot))
            holders[count++] = walk->holders[slot];
    struct pool_entry entry = {.part = part_of(item, count),
                               .name = intern(walk, item_name(item), item->name_bytes),
                               .version = has_version ? plausible(item->version) : NAN,
                               .retired = item->state == ITEM_RETIRED,
                               .closure_id = item->closure_id,
                               .bytes = bytes_of(item),
                               .payload_bytes = (double)item->payload_bytes,
                               .was_listed = item->was_listed,
                               .holders = count};
    /* A jar that looks like garbage may still be some version's. */
    if (entry.part == POOL_PART_GARBAGE && block_kind(&item->block) != BLOCK_LOADER) {
        add_garbage(walk, &entry);
        return true;
    }
    struct owner *owner = xcalloc(1, sizeof *owner);
    *owner = (struct owner){add_entry(walk, &entry), ref, item->loader,
                            (uint64_t)ref * GRANULE + item_head_bytes(item->name_bytes),
                            item->state == ITEM_RESERVED ? 0 : item->ref_count};
    vector_add(&walk->owners, owner);
    for (unsigned i = 0; i < count; i++) {
        struct hold *hold = xcalloc(1, sizeof *hold);
        hold->entry = owner->entry;
        vector_add(&holders[i]->holds, hold);
    }
    walk->rows += count ? count - 1 : 0;
    return true;
}

/* This and the following steps return why they failed, or NULL. */
static const char *walk_chain(struct walk *walk) {
    const struct geometry *geometry = &walk->header->geometry;
    for (pool_ref ref = geometry->first; ref < geometry->end;) {
        if (!spend(walk, 1))
            return too_large;
        uint32_t left = geometry->end - ref;
        const struct block *block =
            fetch(walk, (uint64_t)ref * GRANULE,
                  MIN(item_head_bytes(MAX_NAME_BYTES), (uint64_t)left * GRANULE));
        if (!block || !block_is_valid(block, left))
            return damaged;
        if (block_kind(block) == BLOCK_FREE) {
            walk->account->free_bytes += (double)block_granules(block) * GRANULE;
        } else if (block_is_item(block)) {
            if (!add_item(walk, ref, (const struct item *)block))
                return damaged;
        } else {
            if (block_bytes(block) > sizeof *block + MAX_STRING_BYTES)
                return damaged;
            add_string(walk, ref, (uint32_t)block_bytes(block));
        }
        ref += block_granules(block);
    }
    return NULL;
}

static int find_owner_by_ref(const void *ref, const void *owner) {
    pool_ref a = *(const pool_ref *)ref, b = (*(struct owner *const *)owner)->ref;
    return (a > b) - (a < b);
}

/* The owners must still be in the order of the file. */
static void keep_needed_jars(const struct walk *walk) {
    const struct vector *owners = &walk->owners;
    for (size_t i = 0; i < owners->count; i++) {
        const struct owner *owner = owners->items[i];
        struct owner *const *jar = owner->loader
                                       ? bsearch(&owner->loader, owners->items, owners->count,
                                                 sizeof *owners->items, find_owner_by_ref)
                                       : NULL;
        if (jar && (*jar)->entry->part == POOL_PART_GARBAGE)
            (*jar)->entry->part = POOL_PART_JAR;
    }
}

/* What stays longest claims a shared string, so that an old version has only the strings that it
 * keeps in the pool beyond the newer ones. */
static int longest_lived_first(const void *left, const void *right) {
    const struct owner *first = *(struct owner *const *)left,
                       *second = *(struct owner *const *)right;
    const struct pool_entry *a = first->entry, *b = second->entry;
    int order = (a->part == POOL_PART_GARBAGE) - (b->part == POOL_PART_GARBAGE);
    order = order ? order : compare_numbers(a->retired, b->retired);
    order = order ? order : compare_numbers(-a->version, -b->version);
    return order ? order : find_owner_by_ref(&first->ref, right);
}

/* A table's refs are in no order, so the cache misses of a batch are made to overlap. */
static void claim_batch(const struct walk *walk, const pool_ref *refs, size_t count,
                        struct pool_bytes *bytes) {
    size_t starts[BATCH_REFS];
    for (size_t i = 0; i < count; i++)
        if ((starts[i] = page_start(walk, refs[i])) < walk->string_count)
            __builtin_prefetch(&walk->strings[starts[i]]);
    for (size_t i = 0; i < count; i++)
        claim(find_string(walk, starts[i], refs[i]), bytes);
}

static const char *claim_strings(struct walk *walk) {
    if (walk->owners.count)
        qsort(walk->owners.items, walk->owners.count, sizeof(void *), longest_lived_first);
    for (size_t i = 0; i < walk->owners.count; i++) {
        const struct owner *owner = walk->owners.items[i];
        if (!spend(walk, owner->ref_count))
            return too_large;
        for (uint64_t at = 0; at < owner->ref_count; at += BATCH_REFS) {
            size_t count = MIN(BATCH_REFS, owner->ref_count - at);
            const pool_ref *refs =
                fetch(walk, owner->refs_offset + at * sizeof *refs, count * sizeof *refs);
            if (!refs)
                return damaged;
            claim_batch(walk, refs, count, &owner->entry->bytes);
        }
    }
    struct pool_entry unused = {POOL_PART_GARBAGE, "(unused strings)", .version = NAN,
                                .retired = NAN};
    for (size_t i = 0; i < walk->string_count; i++)
        claim(&walk->strings[i], &unused.bytes);
    if (pool_bytes_sum(unused.bytes) > 0)
        add_entry(walk, &unused);
    return NULL;
}

static void mark_predecessors(const struct pool_account *account) {
    struct map current = {0};
    for (size_t i = 0; i < account->entries.count; i++) {
        struct pool_entry *entry = account->entries.items[i];
        if (entry->part == POOL_PART_CURRENT)
            map_put_pointer(&current, &entry->closure_id, sizeof entry->closure_id, entry);
    }
    for (size_t i = 0; i < account->entries.count; i++) {
        struct pool_entry *entry = account->entries.items[i];
        const struct pool_entry *named =
            map_find_pointer(&current, &entry->closure_id, sizeof entry->closure_id);
        entry->precedes_current = named && named->version == entry->version + 1;
    }
    map_free(&current);
}

/* Shares are whole bytes. Adding 0, 1, 2 and so on before rounding down loses none of them. */
static void divide_among_holders(const struct pool_account *account) {
    struct map served = {0};
    for (size_t i = 0; i < account->holders.count; i++) {
        const struct holder *holder = account->holders.items[i];
        for (size_t j = 0; j < holder->holds.count; j++) {
            struct hold *hold = holder->holds.items[j];
            unsigned *earlier = map_get(&served, &hold->entry, sizeof(void *), sizeof *earlier);
            hold->share_bytes =
                floor((pool_bytes_sum(hold->entry->bytes) + (*earlier)++) / hold->entry->holders);
        }
    }
    map_free(&served);
}

static const char *walk_once(int fd, const struct pool_header *header, uint64_t max_steps,
                             struct pool_account *account) {
    struct walk walk = {.fd = fd, .header = header, .account = account, .steps_left = max_steps};
    list_members(&walk);
    const char *failure = walk_chain(&walk);
    if (!failure) {
        keep_needed_jars(&walk);
        failure = claim_strings(&walk);
    }
    vector_free_items(&walk.owners);
    map_free(&walk.garbage);
    free(walk.strings);
    free(walk.first_strings);
    return failure;
}

static const char *read_header(int fd, uint64_t pool_id, struct pool_header *header) {
    const struct geometry *geometry = &header->geometry;
    struct stat status;
    if (pread(fd, header, sizeof *header, 0) != sizeof *header || geometry->magic != POOL_MAGIC)
        return damaged;
    if (geometry->format != POOL_FORMAT)
        return "its file has a format that this vmctop does not know";
    if (!geometry_is_valid(geometry) || fstat(fd, &status) != 0 ||
        (uint64_t)status.st_size != geometry_file_bytes(geometry) ||
        (uint64_t)status.st_blocks * 512 < geometry_file_bytes(geometry))
        return damaged;
    return geometry->pool_id == pool_id ? NULL : "its file is now another pool's";
}

/* Whether a block was allocated or freed, or a member came or went. */
static bool has_changed(const struct pool_header *before, const struct pool_header *after) {
    bool changed = before->last_gc.id != after->last_gc.id || before->gc.phase != after->gc.phase ||
                   memcmp(&before->totals, &after->totals, sizeof before->totals) != 0;
    for (unsigned slot = 0; slot < MAX_MEMBERS; slot++)
        changed |= before->members[slot].joined != after->members[slot].joined ||
                   before->members[slot].token != after->members[slot].token;
    return changed;
}

struct pool_account *pool_file_unknown(const char *why) {
    struct pool_account *account = xcalloc(1, sizeof *account);
    account->unknown_why = why;
    return account;
}

struct pool_account *pool_file_read(int fd, uint64_t pool_id, uint64_t max_steps) {
    struct pool_header before, after;
    const char *failure = NULL;
    for (int attempt = 0; attempt < MAX_ATTEMPTS && failure != too_large; attempt++) {
        if ((failure = read_header(fd, pool_id, &before)))
            break;
        struct pool_account *account = xcalloc(1, sizeof *account);
        failure = walk_once(fd, &before, max_steps, account);
        bool was_quiet = !read_header(fd, pool_id, &after) && !has_changed(&before, &after);
        if (!failure && (was_quiet || attempt >= QUIET_ATTEMPTS)) {
            mark_predecessors(account);
            divide_among_holders(account);
            return account;
        }
        pool_account_free(account);
        /* A walk can be led astray by a block that is freed and reused in front of it. */
        if (failure != too_large && !was_quiet)
            failure = busy;
    }
    return pool_file_unknown(failure);
}
