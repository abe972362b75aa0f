#include "source/csv/duplicates.h"

#include "model/tables.h"
#include "util/text.h"

#include <string.h>

enum {
    MINUTE_MS = 60000,
    BITMAP_WORDS = 8
};

static uint64_t hash_text(uint64_t hash, const char *text) {
    return text_hash(hash, text ? text : "", text ? strlen(text) + 1 : 1);
}

static uint64_t hash_number(uint64_t hash, double number) {
    return text_hash(hash, &(double){isnan(number) ? -1 : number}, sizeof number);
}

/* A set's numbers are mostly consecutive, so each map entry is a bitmap for a range of them. */
static uint64_t *word_of(struct duplicates *duplicates, uint64_t set, uint64_t index) {
    uint64_t key[] = {set, index / 64 / BITMAP_WORDS};
    uint64_t *bitmap =
        map_get(&duplicates->bitmaps, key, sizeof key, sizeof(uint64_t[BITMAP_WORDS]));
    return &bitmap[index / 64 % BITMAP_WORDS];
}

/* Returns whether `number` was in the set, and adds it if `add` is true. */
static bool test_bit(struct duplicates *duplicates, uint64_t set, double number, bool add) {
    uint64_t index = (uint64_t)fabs(number), bit = UINT64_C(1) << index % 64;
    uint64_t *word = word_of(duplicates, set, index);
    bool was_set = *word & bit;
    *word |= add ? bit : 0;
    return was_set;
}

struct row_identity {
    struct row_key key;
    uint64_t detail;  /* a hash of what distinguishes the subject's rows that have the same time */
    bool is_complete; /* the row has all the fields that this needs */
};

static struct row_identity identify(const struct row_origin *file, const void *row) {
    const struct table *table = file->table;
    struct row_key key = table->identify(row);
    uint64_t detail = TEXT_HASH_START;
    if (table->kind == TABLE_CYCLES && table->subject == SUBJECT_VM) {
        const struct cycle_row *cycle = row;
        /* Where the name stands in for the id, seq starts from 0 again at each restart. */
        key.number = text_equals(key.id, key.name) ? NAN : key.number;
        detail = hash_number(hash_number(detail, cycle->type),
                             isnan(cycle->seq) ? cycle->gc_id : cycle->seq);
        return (struct row_identity){key, detail, !isnan(cycle->seq)};
    }
    if (table->kind == TABLE_EVENTS) {
        const struct alarm_row *alarm = row;
        detail = hash_number(hash_text(detail, alarm->alarm), alarm->level);
        return (struct row_identity){key, detail, alarm->alarm && alarm->level != LEVEL_UNKNOWN};
    }
    if (table == &findings_table) {
        const struct finding_row *finding = row;
        return (struct row_identity){key, hash_text(detail, finding->finding), finding->finding};
    }
    if (table->subject == SUBJECT_CLOSURE) {
        const struct closure_row *closure = row;
        detail =
            hash_text(hash_text(hash_text(detail, closure->host), closure->pool), closure->pool_id);
        detail = hash_number(hash_number(detail, closure->closure_id), closure->version);
        return (struct row_identity){key, detail, closure->host && !file->has_vm_shares};
    }
    return (struct row_identity){key, hash_number(detail, key.number), table->kind == TABLE_STATE};
}

/* Numbers the times in order of appearance, which makes a subject's snapshots consecutive too. */
static double number_of_time(struct duplicates *duplicates, double time) {
    double *number = map_get(&duplicates->time_numbers, &time, sizeof time, sizeof *number);
    if (*number == 0)
        *number = (double)duplicates->time_numbers.values.count;
    return *number;
}

/* Rows without an identity may be equal and yet be different events. So such a row is new only once
 * its file has had more equal rows than any earlier file. */
static bool exceeds_earlier_files(struct duplicates *duplicates, uint64_t hash) {
    struct {
        size_t part;
        uint32_t in_part, most;
    } *count = map_get(&duplicates->counts, &hash, sizeof hash, sizeof *count);
    count->in_part = count->part == duplicates->part ? count->in_part + 1 : 1;
    count->part = duplicates->part;
    if (count->in_part <= count->most)
        return false;
    count->most = count->in_part;
    return true;
}

void duplicates_start_file(struct duplicates *duplicates) {
    duplicates->part++;
    duplicates->header_count = 0;
    duplicates->file_has_identities = false;
}

enum duplicate_check duplicates_check(struct duplicates *duplicates, const struct row_origin *file,
                                      const void *row) {
    struct row_identity identity = identify(file, row);
    struct row_key key = identity.key;
    double time = *(const double *)row, minute = time / MINUTE_MS;
    uint64_t table_hash = hash_text(TEXT_HASH_START, file->table->name);
    /* Each subject has two sets: the numbers of its rows, and the minutes that they cover. */
    uint64_t rows = hash_text(table_hash, key.id ? key.id : key.name), minutes = ~rows;
    bool is_numbered = key.id && !isnan(key.number);
    if (!is_numbered)
        rows = text_hash(rows, &identity.detail, sizeof identity.detail);
    if (is_numbered || (key.id && identity.is_complete && file->time_is_exact)) {
        duplicates->file_has_identities = true;
        /* The minute is also marked under the name, for files that have lost the id. */
        if (duplicates->has_several_files && !test_bit(duplicates, minutes, minute, true))
            test_bit(duplicates, ~hash_text(table_hash, key.name), minute, true);
        double number = is_numbered ? key.number : number_of_time(duplicates, time);
        return test_bit(duplicates, rows, number, true) ? ROW_DUPLICATE : ROW_NEW;
    }
    if (duplicates->has_several_files && !duplicates->file_has_identities &&
        test_bit(duplicates, minutes, minute, false))
        return ROW_COVERED;
    duplicates->part += file->header_count != duplicates->header_count;
    duplicates->header_count = file->header_count;
    return exceeds_earlier_files(duplicates, hash_number(rows, time)) ? ROW_NEW : ROW_DUPLICATE;
}

void duplicates_add_cycles(struct duplicates *duplicates, const char *id, double first,
                           double last) {
    uint64_t rows = hash_text(hash_text(TEXT_HASH_START, cycles_table.name), id);
    for (uint64_t index = (uint64_t)first, end = (uint64_t)last + 1; index < end;) {
        uint64_t in_word = 64 - index % 64, count = end - index < in_word ? end - index : in_word;
        *word_of(duplicates, rows, index) |= UINT64_MAX >> (64 - count) << index % 64;
        index += count;
    }
}

void duplicates_free(struct duplicates *duplicates) {
    map_free(&duplicates->bitmaps);
    map_free(&duplicates->time_numbers);
    map_free(&duplicates->counts);
}
