/* Notices a program that forks one short-lived child after another. An object for each would cost
 * more than the fork itself, and push other VMs' objects out of the segment. */
#ifndef AGENTS_CPYTHON_FORKS_H
#define AGENTS_CPYTHON_FORKS_H

#include <stdbool.h>

void forks_init(void);

/* A child calls this as it starts. True if it is likely to end at once, like those before it. */
bool forks_start_child(void);

/* Call this with 0 before an exec. An exit calls it. A child that fails ends the
 * series, and one that is killed does not count, so that a crash loop is shown. */
void forks_note_exit(int status);

#endif
