/* Keeps summaries in files: beside the hour's CSV files, or else in the user's cache folder.
 *
 * A file has the magic "vmchour\n", the format's id, the fingerprint of the CSV files, the length
 * and the CRC-32 of the summary, each in 8 bytes, and then the summary. */
#ifndef SOURCE_HOURLY_STORAGE_H
#define SOURCE_HOURLY_STORAGE_H

#include "source/hourly/codec.h"
#include "source/hourly/hours.h"

/* An hour's files as they are now. */
struct hour_state {
    uint64_t fingerprint; /* changes whenever one of them does */
    uid_t owner;          /* -1 unless they all have the same */
    gid_t group;
    mode_t mode; /* what all of them allow */
};

/* Call it before reading the files. Returns false if one is missing. */
bool hourly_examine(const struct hour *hour, struct hour_state *state);

/* Makes `codec` ready to read the summary, if there is one that is sound and up to date. */
bool hourly_load(const struct hour *hour, const struct hour_state *state, struct codec *codec);

/* Whether the summary beside the files is up to date. It may still be damaged. */
bool hourly_is_current(const struct hour *hour, const struct hour_state *state);

/* Writes a whole file or none, with signals blocked, which other threads must block too. Returns
 * false if the files are someone else's or the folder cannot take it. */
bool hourly_keep_beside(const struct hour *hour, const struct hour_state *state,
                        const struct codec *summary);
bool hourly_keep_in_cache(const struct hour *hour, const struct hour_state *state,
                          const struct codec *summary);

/* Deletes what the cache has held for two weeks. */
void hourly_expire_cache(void);

#endif
