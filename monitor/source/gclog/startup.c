#include "source/gclog/startup.h"

#include "common/hotspot/gclog_tokens.h"
#include "util/alloc.h"

static const struct {
    const char *text;
    enum collector_kind kind;
} announcements[] = {{"Using G1", COLLECTOR_G1},
                     {"Using Serial", COLLECTOR_SERIAL},
                     {"Using Parallel", COLLECTOR_PARALLEL},
                     {"Using Concurrent Mark Sweep", COLLECTOR_CMS},
                     {"Using The Z Garbage Collector", COLLECTOR_Z},
                     {"Using Shenandoah", COLLECTOR_SHENANDOAH},
                     {"Using Epsilon", COLLECTOR_EPSILON}};

enum collector_kind startup_collector(const char *message) {
    for (size_t i = 0; *message == 'U' && i < COUNT_OF(announcements); i++)
        if (strcmp(message, announcements[i].text) == 0)
            return announcements[i].kind;
    return COLLECTOR_OTHER;
}

/* "OpenJDK 64-Bit Server VM (25.352-b08) for linux-amd64 JRE (1.8.0_352-b08), built on ..." */
bool startup_take_banner(const char **at) {
    return (take(at, "OpenJDK ") || take(at, "Java HotSpot")) && strstr(*at, " JRE (") &&
           take_through(at, " VM (");
}

enum log_format startup_format(const char *at) {
    if (startup_collector(at) != COLLECTOR_OTHER || take(&at, "Initializing The Z Garbage") ||
        take(&at, "CardTable entry size: ") || take(&at, "Heap region size: ") ||
        take(&at, "Min heap equals to max heap") || take(&at, "Heuristics ergonomically sets "))
        return FORMAT_UNIFIED;
    return startup_take_banner(&at) ? FORMAT_JDK_8 : FORMAT_UNPROVED;
}
