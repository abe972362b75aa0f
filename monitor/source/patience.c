#include "source/patience.h"

#include <time.h>
#include <vmc/segment.h>

/* On the reader's own clock, from when it first saw the record: no VM can stretch it. */
static const uint64_t wait_ns = VMC_NS_PER_S;
/* What was old when the reader began has nothing more coming. */
static const uint64_t recent_ns = 10 * VMC_NS_PER_S;

void patience_note(struct patience *patience, const struct vmc_ring *ring, uint64_t head,
                   uint64_t now_ns) {
    struct sighting *sightings = patience->sightings;
    while (patience->count && now_ns - sightings[0].time_ns >= wait_ns) {
        if (sightings[0].head > patience->expired)
            patience->expired = sightings[0].head;
        memmove(sightings, sightings + 1, --patience->count * sizeof *sightings);
    }
    /* Records wait in the ring itself, so they must go long before it laps them. */
    if (head > patience->expired && head - patience->expired > ring->capacity / 8)
        patience->expired = head - ring->capacity / 8;
    struct sighting *last = patience->count ? &sightings[patience->count - 1] : NULL;
    if (head == (last ? last->head : patience->expired))
        return;
    if (last &&
        (now_ns - last->time_ns < wait_ns / PATIENCE_STEPS || patience->count == PATIENCE_STEPS))
        last->head = head;
    else
        sightings[patience->count++] = (struct sighting){head, now_ns};
}

bool patience_allows(const struct patience *patience, uint64_t index, uint64_t end_unix_ns) {
    return index >= patience->expired && end_unix_ns + recent_ns > vmci_clock_ns(CLOCK_REALTIME);
}
