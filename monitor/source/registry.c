/* Lists the sources. */
#include "source/agentless/agentless.h"
#include "source/csv/csv_source.h"
#include "source/gclog/gclog_source.h"
#include "source/memory/memory_source.h"
#include "source/shm/shm_source.h"

const struct source_type *const source_types[] = {
    &shm_source,    &agentless_source, /* after shm, whose scan of the host it completes */
    &memory_source,                    /* after the sources that list live VMs */
    &gclog_source,  &csv_source,       /* accepts any path, so it comes last */
    NULL,
};
