/* What the fuzz targets share. fuzz.mk describes how to run them. */
#ifndef FUZZ_FUZZ_H
#define FUZZ_FUZZ_H

#include "app/app.h"

#include <stdint.h>

/* Each target defines this, and returns 0. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

#define REQUIRE(condition) ((condition) ? (void)0 : fuzz_fail(__FILE__, __LINE__, #condition))
_Noreturn void fuzz_fail(const char *file, int line, const char *condition);

/* The path of a file in memory that holds these bytes until the next call. */
const char *fuzz_file(const void *data, size_t size);

/* The bytes in a block of their own, with a NUL after them. The caller frees it. */
char *fuzz_text(const void *data, size_t size);

/* Whether it is UTF-8 with no control character other than those in `allowed`. */
bool fuzz_is_text(const char *text, const char *allowed);

/* Whether it is one line that is safe to print. */
bool fuzz_is_message(const char *text);

/* Requires that the rows print as clean text in every format. */
void fuzz_print(const struct table *table, const struct vector *rows);

/* The same for all its tables, its plan, explanations, report and metrics. What a recorder would
 * write of it must also be read again as it was. */
void fuzz_fleet(const struct fleet *fleet);

/* Opens the app with default settings and reads its source once. That must give a fleet which
 * passes fuzz_fleet(), or else false and a message. The caller closes the app. */
bool fuzz_read(struct app *app, const struct app_options *options, struct error *error);

#endif
