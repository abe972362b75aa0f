/* Prints the heap's reports for people, where a table's columns would be too narrow. */
#ifndef CLI_HEAP_TEXT_H
#define CLI_HEAP_TEXT_H

#include "heap/heap.h"

/* Each class has at most `max_shapes`, and any other that holds much of its memory. */
void heap_text_chains(const struct vector *rows, size_t max_shapes);
void heap_text_referrers(const struct vector *rows);
void heap_text_suspects(const struct vector *rows, const char *verdict);
/* Prints the rows with the most growth, after a heading. */
void heap_text_growth(const char *heading, const struct vector *rows, bool by_holder);

#endif
