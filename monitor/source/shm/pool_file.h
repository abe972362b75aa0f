/* Takes the account of a pool from its file. It takes no lock and maps nothing, so no member ever
 * waits for it, and the file may change, shrink or hold anything meanwhile. */
#ifndef SOURCE_SHM_POOL_FILE_H
#define SOURCE_SHM_POOL_FILE_H

#include "model/holds.h"

/* Returns a new account, in which each holder has only the name that it gave itself. It gives up
 * after `max_steps` blocks and references. */
struct pool_account *pool_file_read(int fd, uint64_t pool_id, uint64_t max_steps);

/* Returns a new account that has only the reason why there is none. */
struct pool_account *pool_file_unknown(const char *why);

#endif
