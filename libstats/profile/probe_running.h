/* HotSpot never again compiles a call that is running while its class is retransformed. Nothing
 * can be done about that, but the user must hear of it. */
#ifndef PROFILE_PROBE_RUNNING_H
#define PROFILE_PROBE_RUNNING_H

#include "probe_targets.h"

/* Posts the methods of the class in which threads are computing. */
void probe_running_report(const struct probe_targets *targets);

#endif
