/* What VMs share: pools, the VMs' contributions to their GCs, and closures. */
#ifndef MODEL_SHARING_H
#define MODEL_SHARING_H

#include "model/tables.h"

#include <stdint.h>

struct contribution {
    uint64_t pool_id;
    double shared_id, pause_us, cpu_us, minor_faults, major_faults;
};

struct vm_sharing {
    struct list contributions; /* the latest */
    uint64_t next_contribution, window_start_ns;
};

struct fleet_sharing {
    struct list closures;
};

struct pool {
    struct pool_row row; /* first, so that a row leads to its pool */
    double cycles_done;
    struct shared_row latest; /* that is done; all unknown before one */
    bool is_collecting;
    struct shared_row open;
    struct list texts;
    char waiting_for[2560];
};

struct pool *pool_new(void);
void pool_free(struct pool *pool);

void vm_sharing_free(struct vm_sharing *sharing);
void fleet_sharing_free(struct fleet_sharing *sharing);

#endif
