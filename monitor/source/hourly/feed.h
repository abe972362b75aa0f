/* Delivers the summaries of some hours in order. Threads load or make them a few hours ahead, and
 * those that had to be made are kept for the next reader. */
#ifndef SOURCE_HOURLY_FEED_H
#define SOURCE_HOURLY_FEED_H

#include "source/hourly/codec.h"
#include "source/hourly/hours.h"

struct feed;

/* The hours must outlive the feed. */
struct feed *feed_start(const struct vector *hours);

/* Makes `summary` ready to read the next one; the caller frees its bytes. Returns false if that is
 * not ready within a moment, so that the caller can show progress. */
bool feed_next(struct feed *feed, struct codec *summary);

void feed_stop(struct feed *feed);

#endif
