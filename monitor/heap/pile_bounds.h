/* Looks for evidence that a pile cannot grow, as a cache that has reached its limit. */
#ifndef HEAP_PILE_BOUNDS_H
#define HEAP_PILE_BOUNDS_H

#include "heap/piles.h"

/* Returns the evidence in a few words, which the caller frees, or NULL if there is none. */
char *pile_bound(const struct sites *sites, const struct pile *pile);

#endif
