/* Makes the summary of an hour from its CSV files. Several threads may each make one. */
#ifndef SOURCE_HOURLY_SUMMARISE_H
#define SOURCE_HOURLY_SUMMARISE_H

#include "source/hourly/codec.h"
#include "source/hourly/hours.h"

#include <stdatomic.h>

/* Writes it to `codec`. Returns false if it is not worth keeping, because a file could not be
 * opened or `is_cancelled` was set; it then calls the hour irregular. */
bool hourly_summarise(const struct hour *hour, const atomic_bool *is_cancelled,
                      struct codec *codec);

#endif
