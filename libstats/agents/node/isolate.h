/* Publishes an isolate from V8's GC callbacks and an idle timer, on the isolate's own thread. */
#ifndef AGENTS_NODE_ISOLATE_H
#define AGENTS_NODE_ISOLATE_H

#include <node_api.h>

struct isolate_facts {
    const char *script, *version;
    uint64_t thread_id;       /* 0 for the main thread */
    uint64_t given_old_bytes; /* as for heap_describe */
};

/* Watches the calling thread's isolate until Node.js ends that thread. */
void isolate_watch(napi_env env, const struct isolate_facts *facts);

#endif
