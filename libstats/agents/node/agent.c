/* The Node.js agent, as the Node-API addon that preload.cjs loads. */
#include "agents/runtime/lifecycle.h"
#include "heap.h"
#include "isolate.h"

#include <dlfcn.h>
#include <uv.h>

static double to_number(napi_env env, napi_value value) {
    double number;
    return napi_get_value_double(env, value, &number) == napi_ok ? number : 0;
}

/* start(script, version, threadId, oldGenerationMegabytes) */
static napi_value start(napi_env env, napi_callback_info call) {
    /* Tools that extend NODE_OPTIONS may repeat our option. */
    static _Thread_local bool has_started;
    if (has_started)
        return NULL;
    has_started = true;
    napi_value given[4];
    size_t count = sizeof given / sizeof(napi_value);
    char script[WATCHED_VM_NAME_SIZE], version[64];
    if (napi_get_cb_info(env, call, &count, given, NULL, NULL) == napi_ok &&
        napi_get_value_string_utf8(env, given[0], script, sizeof script, NULL) == napi_ok &&
        napi_get_value_string_utf8(env, given[1], version, sizeof version, NULL) == napi_ok)
        isolate_watch(env,
                      &(struct isolate_facts){script, version, (uint64_t)to_number(env, given[2]),
                                              (uint64_t)(to_number(env, given[3]) * (1 << 20))});
    return NULL;
}

static napi_value say_goodbye(napi_env env, napi_callback_info call) {
    (void)env, (void)call;
    lifecycle_goodbye_all();
    return NULL;
}

static napi_value cancel_goodbye(napi_env env, napi_callback_info call) {
    (void)env, (void)call;
    lifecycle_cancel_goodbye_all();
    return NULL;
}

static void set_number(napi_env env, napi_value object, const char *key, double number) {
    napi_value value;
    if (napi_create_double(env, number, &value) == napi_ok)
        napi_set_named_property(env, object, key, value);
}

static void add_space(napi_env env, napi_value spaces, const struct v8_space_statistics *space) {
    Dl_info library;
    napi_value sizes;
    /* The name is a constant in V8, unless the layout has changed and this is no pointer at all. */
    if (!dladdr(space->name, &library) || napi_create_object(env, &sizes) != napi_ok)
        return;
    set_number(env, sizes, "space_size", (double)space->size);
    set_number(env, sizes, "space_used_size", (double)space->used);
    napi_set_named_property(env, spaces, space->name, sizes);
}

/* Returns {heap_size_limit, spaces: {NAME: sizes}, constants} as v8_abi.h gives them, under the
 * names that Node.js's own modules use. */
static napi_value describe(napi_env env, napi_callback_info call) {
    (void)call;
    static const struct {
        const char *name;
        unsigned value;
    } assumed[] = {
        {"NODE_PERFORMANCE_GC_MINOR", V8_GC_SCAVENGE},
        {"NODE_PERFORMANCE_GC_MAJOR", V8_GC_MARK_COMPACT},
        {"NODE_PERFORMANCE_GC_INCREMENTAL", V8_GC_INCREMENTAL_MARKING},
        {"NODE_PERFORMANCE_GC_WEAKCB", V8_GC_WEAK_CALLBACKS},
        {"NODE_PERFORMANCE_GC_FLAGS_FORCED", V8_FLAG_FORCED},
        {"NODE_PERFORMANCE_GC_FLAGS_ALL_AVAILABLE_GARBAGE", V8_FLAG_ALL_AVAILABLE_GARBAGE},
        {"NODE_PERFORMANCE_GC_FLAGS_ALL_EXTERNAL_MEMORY", V8_FLAG_ALL_EXTERNAL_MEMORY}};
    napi_value view, spaces, constants;
    if (napi_create_object(env, &view) != napi_ok || napi_create_object(env, &spaces) != napi_ok ||
        napi_create_object(env, &constants) != napi_ok)
        return NULL;
    struct v8_isolate *isolate = v8_current_isolate();
    for (size_t i = 0; i < v8_count_spaces(isolate) && i < HEAP_MAX_SPACES; i++) {
        struct v8_space_statistics space = {0};
        if (v8_get_space_statistics(isolate, &space, i))
            add_space(env, spaces, &space);
    }
    set_number(env, view, "heap_size_limit", (double)heap_read_limit(isolate));
    for (size_t i = 0; i < sizeof assumed / sizeof *assumed; i++)
        set_number(env, constants, assumed[i].name, assumed[i].value);
    napi_set_named_property(env, view, "spaces", spaces);
    napi_set_named_property(env, view, "constants", constants);
    return view;
}

NAPI_MODULE_EXPORT napi_value napi_register_module_v1(napi_env env, napi_value exports) {
    static const napi_property_descriptor functions[] = {
        {"start", .method = start},
        {"describe", .method = describe},
        {"sayGoodbye", .method = say_goodbye},
        {"cancelGoodbye", .method = cancel_goodbye}};
    /* libuv keeps its structs' layout only within a major version. */
    if (uv_version() >> 16 != UV_VERSION_MAJOR)
        napi_throw_error(env, NULL, "it has another major version of libuv");
    else
        napi_define_properties(env, exports, sizeof functions / sizeof *functions, functions);
    return exports;
}
