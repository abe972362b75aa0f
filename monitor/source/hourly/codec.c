#include "source/hourly/codec.h"

#include "source/csv/table_file.h"
#include "util/text.h"

#include <string.h>

/* A number is an integer: one of these, or its value plus the last. */
enum {
    CODE_UNKNOWN,
    CODE_DOUBLE_FOLLOWS,
    CODE_ZERO
};

/* Above the sum of the squares of any pauses. */
#define LARGEST_NUMBER 1e60

static uint8_t *reserve(struct codec *codec, size_t length) {
    if (!codec->bytes || codec->length + length > codec->capacity) {
        codec->capacity = 2 * (codec->length + length);
        codec->bytes = xreallocarray(codec->bytes, codec->capacity, 1);
    }
    return codec->bytes + codec->length;
}

static bool has_left(struct codec *codec, size_t length) {
    codec_require(codec, length <= codec->length - codec->position);
    return !codec->has_failed;
}

void codec_bytes(struct codec *codec, void *bytes, size_t length) {
    if (!length)
        return;
    if (!codec->is_reading) {
        memcpy(reserve(codec, length), bytes, length);
        codec->length += length;
    } else if (has_left(codec, length)) {
        memcpy(bytes, codec->bytes + codec->position, length);
        codec->position += length;
    } else {
        memset(bytes, 0, length);
    }
}

/* Integers are LEB128. */
static void write_integer(struct codec *codec, uint64_t integer) {
    uint8_t *start = reserve(codec, 10), *end = start;
    for (; integer >= 0x80; integer >>= 7)
        *end++ = (uint8_t)(integer | 0x80);
    *end++ = (uint8_t)integer;
    codec->length += (size_t)(end - start);
}

static inline uint64_t read_integer(struct codec *codec) {
    const uint8_t *bytes = codec->bytes;
    size_t at = codec->position, end = codec->has_failed ? at : codec->length;
    uint64_t integer = 0;
    for (unsigned shift = 0; shift < 64 && at < end; shift += 7) {
        integer |= (uint64_t)(bytes[at] & 0x7f) << shift;
        if (bytes[at++] < 0x80) {
            codec->position = at;
            return integer;
        }
    }
    codec->has_failed = true;
    return 0;
}

void codec_integer(struct codec *codec, uint64_t *integer) {
    if (codec->is_reading)
        *integer = read_integer(codec);
    else
        write_integer(codec, *integer);
}

void codec_count(struct codec *codec, size_t *count, size_t most) {
    uint64_t integer = codec->is_reading ? 0 : *count;
    codec_integer(codec, &integer);
    codec_require(codec, integer <= most);
    *count = codec->has_failed ? 0 : (size_t)integer;
}

void codec_flag(struct codec *codec, bool *flag) {
    size_t count = !codec->is_reading && *flag;
    codec_count(codec, &count, 1);
    *flag = count;
}

static inline double read_number(struct codec *codec) {
    uint64_t code = read_integer(codec);
    if (code != CODE_DOUBLE_FOLLOWS)
        return code == CODE_UNKNOWN ? NAN : (double)(int64_t)((code - CODE_ZERO) & INT64_MAX);
    double number = NAN;
    codec_bytes(codec, &number, sizeof number);
    codec_require(codec, number >= 0 && number <= LARGEST_NUMBER);
    return codec->has_failed ? NAN : number;
}

static void write_number(struct codec *codec, double number) {
    if (!(number >= 0 && number <= LARGEST_NUMBER)) {
        write_integer(codec, CODE_UNKNOWN);
    } else if (number < 0x1p53 && number == (double)(int64_t)number) {
        write_integer(codec, (uint64_t)number + CODE_ZERO);
    } else {
        write_integer(codec, CODE_DOUBLE_FOLLOWS);
        codec_bytes(codec, &number, sizeof number);
    }
}

void codec_numbers(struct codec *codec, void *numbers, size_t size) {
    for (double *number = numbers, *end = number + size / sizeof *number; number < end; number++)
        if (codec->is_reading)
            *number = read_number(codec);
        else
            write_number(codec, *number);
}

void codec_number(struct codec *codec, double *number) {
    codec_numbers(codec, number, sizeof *number);
}

void codec_text(struct codec *codec, const char **text) {
    size_t size = !codec->is_reading && *text ? strlen(*text) + 1 : 0;
    codec_count(codec, &size, TABLE_FILE_MAX_TEXT_BYTES + 1);
    if (!codec->is_reading) {
        if (*text)
            codec_bytes(codec, (void *)*text, size);
        return;
    }
    *text = NULL;
    if (!size || !has_left(codec, size))
        return;
    char *start = (char *)codec->bytes + codec->position, *rest = start;
    codec->position += size;
    start[size - 1] = '\0';
    while (*rest >= ' ' && *rest < 0x7f)
        rest++;
    if (*rest)
        text_clean(start, size, start, size - 1);
    *text = start;
}

void codec_row(struct codec *codec, const struct table *table, void *row) {
    for (const struct field *field = table->fields; field < table->fields + table->field_count;
         field++) {
        if (field->unit == UNIT_TEXT) {
            const char *text = codec->is_reading ? NULL : field_text(field, row);
            codec_text(codec, &text);
            field_set_text(field, row, text);
        } else if (codec->is_reading) {
            double number = *field_number_at(field, row) = read_number(codec);
            codec_require(codec, !(number >= table_file_number_limit(field)));
        } else {
            write_number(codec, field_number(field, row));
        }
    }
}
