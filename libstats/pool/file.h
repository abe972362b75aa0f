/* Naming, making, checking and mapping a pool's file. */
#ifndef POOL_FILE_H
#define POOL_FILE_H

#include "handle.h"

/* Sets the handle's name and path. */
int file_name(vmc_pool *pool, const char *segment, const char *name);

/* -EEXIST if it is there. Nobody sees it half made, and a death leaves nothing. */
int file_create(const vmc_pool *pool, uint64_t bytes, double watermark_pct);

/* Sets `fd`, if the file is this user's. */
int file_open(vmc_pool *pool);

/* Checks the geometry of the open file, and maps it. */
int file_map(vmc_pool *pool);

/* Lets go of the mappings and the descriptor, and with them of every lock. */
void file_close(vmc_pool *pool);

bool file_is_removed(const vmc_pool *pool);

#endif
