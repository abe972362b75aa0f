/* Finds who else holds the objects of each pile, and from that what the pile retains: its objects,
 * and all that only they and the structures that hold them keep alive. */
#ifndef HEAP_OTHER_HOLDERS_H
#define HEAP_OTHER_HOLDERS_H

#include "heap/piles.h"

/* Sets each pile's retained_bytes and other_holders, and merges piles that are one leak, such as
 * sessions and their timers. It uses up piles->of_object. */
bool other_holders_find(struct piles *piles, struct heap_job *job);

#endif
