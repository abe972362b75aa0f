/* The values of --format, --fields and --sort. These end the program on a bad one. */
#ifndef CLI_CHOICES_H
#define CLI_CHOICES_H

#include "output/printer.h"

/* `others` ends the list of formats in the error, such as ", folded". */
enum format choices_format(const char *name, const char *others);
/* NULL gives them all. */
struct field_list choices_fields(const struct table *table, const char *keys);
struct order choices_order(const struct table *table, const char *key);

#endif
