/* Writes values compactly, and reads them back. Each call does whichever the codec is for, so one
 * function describes a format in both directions. Reading is safe on any bytes. */
#ifndef SOURCE_HOURLY_CODEC_H
#define SOURCE_HOURLY_CODEC_H

#include "table/table.h"

#include <stdint.h>

/* Start with zeros to write, and free `bytes` at the end. To read, set the first three. */
struct codec {
    bool is_reading;
    uint8_t *bytes;
    size_t length;

    size_t position, capacity;
    bool has_failed; /* a read did; all later ones give zeros or unknown values */
};

void codec_bytes(struct codec *codec, void *bytes, size_t length);
void codec_integer(struct codec *codec, uint64_t *integer);
void codec_flag(struct codec *codec, bool *flag);
/* Reading fails above `most`. */
void codec_count(struct codec *codec, size_t *count, size_t most);

/* A number is unknown, or finite and not negative. */
void codec_number(struct codec *codec, double *number);
/* For a struct that has only doubles. */
void codec_numbers(struct codec *codec, void *numbers, size_t size);

/* The text may be NULL. One that was read points into `bytes`. */
void codec_text(struct codec *codec, const char **text);
void codec_row(struct codec *codec, const struct table *table, void *row);

/* Makes reading fail unless the condition holds. */
static inline void codec_require(struct codec *codec, bool condition) {
    codec->has_failed |= codec->is_reading && !condition;
}

#endif
