/* Native Memory Tracking's categories, asked of a JVM in a thread. Nothing here waits for it. */
#ifndef PROFILE_NMT_H
#define PROFILE_NMT_H

#include "profile/jit.h"

struct nmt;

struct nmt *nmt_new(pid_t pid);
/* NULL is fine. */
void nmt_free(struct nmt *nmt);

/* Asks for a reading, unless one is on its way or has just come. */
void nmt_renew(struct nmt *nmt);

/* Adds nmt_rows, or a note that says why there are none. */
void nmt_report(struct nmt *nmt, struct profile_report *report);

#endif
