/* What the rules share about how full a heap is, and about making it larger. */
#ifndef ANALYSIS_RULES_HEAP_H
#define ANALYSIS_RULES_HEAP_H

#include "analysis/episode.h"
#include "analysis/rule.h"
#include "analysis/sizing.h"

/* Returns the least that GCs left in use in the later half of the period, which leaves out the
 * warm-up and passing peaks. It is NAN unless an old collection has run by the period's end. */
double heap_live_floor(const struct period *period);

/* Returns NULL if the live data is known well enough. */
const struct gap *heap_gap_in_live_data(const struct vm *vm);

/* Rounds a size up to a round number of megabytes, for a flag. */
double heap_flag_megabytes(double bytes);

/* Adds a sentence on the rate of allocation, if that is known. */
void heap_note_allocation(const struct vm_row *row, struct answer *answer);

/* Returns the one size that all findings advise for a VM that is short of heap. */
double heap_larger(const struct vm *vm);

/* Advises that heap. */
void heap_advise_larger(const struct vm *vm, struct answer *answer);

/* Advises the same, or a larger young generation where more heap would not make its GCs rarer. */
void heap_advise_fewer_gcs(const struct period *period, struct answer *answer);

/* Reads that size back from a finding, so that the plan repeats it. NAN if it advises none. */
double heap_advised_by(const struct finding_row *finding);

/* Whether that heap helps only with a larger -Xmn. */
bool heap_advises_young_too(const struct finding_row *finding);

/* Returns the advice to show for one of the VM's findings. An earlier one sized the heap by less
 * than is known now, so it takes the size that the plan follows. */
const char *heap_advice_to_show(const struct vm *vm, const struct finding_row *finding);

#endif
