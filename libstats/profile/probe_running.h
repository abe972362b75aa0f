/* HotSpot never again compiles a call that is running while its class is retransformed. */
#ifndef PROFILE_PROBE_RUNNING_H
#define PROFILE_PROBE_RUNNING_H

#include "probe_targets.h"

/* Posts the methods of the class in which threads are computing. Unless the request is forced, it
 * refuses if one of them is a thread's main loop, which would stay slow for good. */
bool probe_running_allows(const struct probe_targets *targets);

#endif
