/* Tells whether a VM that should be running is. */
#ifndef ALARM_PRESENCE_H
#define ALARM_PRESENCE_H

#include "model/fleet.h"

/* Whether the fleet's selection lets through every VM whose name the glob matches. */
bool presence_is_knowable(const struct fleet *fleet, const char *glob);

/* Whether a VM that has not ended has such a name or service, and such an owner. `users` is a list
 * of globs, or NULL.
 */
bool presence_is_running(const struct fleet *fleet, const char *glob, const char *users);

#endif
