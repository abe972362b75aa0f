#include "model/sharing.h"

#include <stdlib.h>

struct pool *pool_new(void) {
    struct pool *pool = memory_zeroed(1, sizeof *pool);
    table_clear_row(&pools_table, &pool->row);
    table_clear_row(&shared_table, &pool->latest);
    pool->cycles_done = NAN;
    return pool;
}

void pool_free(struct pool *pool) {
    list_free_items(&pool->texts);
    free(pool);
}

void vm_sharing_free(struct vm_sharing *sharing) {
    list_free_items(&sharing->contributions);
}

void fleet_sharing_free(struct fleet_sharing *sharing) {
    list_free_items(&sharing->closures);
}
