/* Sampled allocations, for the kinds that follow them until they die. */
#ifndef PROFILE_SAMPLES_H
#define PROFILE_SAMPLES_H

#include "../../libstats/profile/wire_heap.h"
#include "profile/kinds.h"

struct sample {
    const char *class;     /* NULL in a free slot */
    void *site;            /* its row in findings.sites, if the kind has those */
    double objects, bytes; /* that it stands for */
    uint32_t epoch;
};

/* The live ones. Zero to start, and free `slots` in the end. */
struct samples {
    struct sample *slots;
    size_t count;
};

/* These give NULL or false if the record is damaged. */
const struct sample *samples_take_birth(struct samples *samples, struct findings *findings,
                                        struct payload *payload);
bool samples_take_death(struct samples *samples, struct payload *payload, struct sample *dead);

#endif
