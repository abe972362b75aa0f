/* Shortens the text of a chain to the fields that a reader knows. */
#ifndef HEAP_CHAIN_LABEL_H
#define HEAP_CHAIN_LABEL_H

#define HEAP_STEP_SEPARATOR "; "

/* Cuts the first step off a chain's text, and returns it. After the last, `*rest` is NULL. */
char *chain_take_step(char **rest);

/* Returns text such as "Entry.key < Shop.trail", which the caller frees. It has the application's
 * fields up to the first static one, or the JDK's steps if there are none. */
char *chain_label(const char *chain);

#endif
