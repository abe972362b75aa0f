/* What the monitor is told, through the public publishing API. All need the pool's lock. */
#ifndef POOL_REPORT_H
#define POOL_REPORT_H

#include "handle.h"

/* Only if it changed. */
void report_fill(vmc_pool *pool);
/* Someone joined or left. */
void report_members(vmc_pool *pool);

struct vmc_shared_cycle report_describe_cycle(const vmc_pool *pool, const struct cycle *cycle);
/* The one in progress. */
void report_cycle(const vmc_pool *pool);

#endif
