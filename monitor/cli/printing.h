/* --format, --fields and --sort. These functions end the program on a bad value. */
#ifndef CLI_PRINTING_H
#define CLI_PRINTING_H

#include "cli/arguments.h"
#include "output/printer.h"

/* To stdout. Without --fields a text table has the brief ones, and other formats all. */
struct printer printing_choose_printer(const struct table *table,
                                       const struct arguments *arguments);
struct order printing_choose_order(const struct table *table, const struct arguments *arguments);

#endif
