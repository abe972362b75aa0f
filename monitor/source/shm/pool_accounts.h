/* Decides when a pool's account is taken, and finds the VMs among its members. */
#ifndef SOURCE_SHM_POOL_ACCOUNTS_H
#define SOURCE_SHM_POOL_ACCOUNTS_H

#include "source/shm/pool_reader.h"

/* Call after pool_reader_read. It leaves the pool with no account unless the fleet wants holds, or
 * a finding may depend on them. `vms` holds the segment's vm_readers. */
void pool_accounts_update(struct pool_reader *reader, const struct fleet *fleet,
                          const struct vector *vms);

#endif
