/* The CPython agent. It publishes each interpreter from a function in gc.callbacks. It starts no
 * thread, because an extra one would make os.fork() warn and unshare() fail. */
#include "agents/runtime/lifecycle.h"
#include "agents/runtime/signals.h"
#include "callback.h"
#include "exit_hooks.h"
#include "forks.h"
#include "steps.h"

enum {
    /* Py_mod_multiple_interpreters and its value for "own GIL", which older versions refuse. */
    SLOT_INTERPRETERS = 3,
    SUPPORTS_OWN_GIL = 2
};

struct interpreter {
    struct watched_vm watched;
    char name[WATCHED_VM_NAME_SIZE], version[32];
    uint64_t id, next_gc_id;
    struct vmc_cycle cycle;
    bool is_collecting, checks_each_callback;
    long long oldest_generation;
    struct steps steps;
    PyObject *get_stats; /* the original gc.get_stats, even if the program replaces it */
};

static long minor_version(void) {
    return strtol(Py_GetVersion() + strlen("3."), NULL, 10);
}

static void open_vm(struct interpreter *interpreter) {
    interpreter->steps.count = 0;
    lifecycle_open(&interpreter->watched, &(struct vmc_options){.size = sizeof(struct vmc_options),
                                                                .flags = WATCHED_VM_FLAGS,
                                                                .name = interpreter->name,
                                                                .runtime = "cpython",
                                                                .version = interpreter->version,
                                                                .collector = "cyclic",
                                                                .isolate = interpreter->id});
}

static bool is_inherited(const struct interpreter *interpreter) {
    return interpreter->watched.vm && !vmc_token(interpreter->watched.vm);
}

/* Returns -1 if the key is missing. */
static long long get_number(PyObject *dictionary, const char *key) {
    PyObject *item = PyDict_GetItemString(dictionary, key);
    long long number = item ? PyLong_AsLongLong(item) : -1;
    PyErr_Clear();
    return number;
}

static void begin_cycle(struct interpreter *interpreter) {
    if (is_inherited(interpreter))
        open_vm(interpreter);
    interpreter->cycle = (struct vmc_cycle){.size = sizeof interpreter->cycle};
    interpreter->is_collecting = true;
    vmc_measure_begin(interpreter->watched.vm, &interpreter->cycle, VMC_SCOPE_THREAD);
}

/* Returns -1 unless gc.get_stats() has a count for each generation. */
static long long count_collections(struct interpreter *interpreter) {
    PyObject *generations = PyObject_CallObject(interpreter->get_stats, NULL);
    Py_ssize_t size = generations ? PyList_Size(generations) : -1;
    long long count = size > 0 ? 0 : -1;
    for (Py_ssize_t i = 0; count >= 0 && i < size; i++) {
        long long own = get_number(PyList_GetItem(generations, i), "collections");
        count = own < 0 ? -1 : count + own;
    }
    Py_DecRef(generations);
    PyErr_Clear();
    if (count >= 0)
        interpreter->oldest_generation = size - 1;
    return count;
}

/* Returns false for an incremental step that Python does not count as a collection. */
static bool assign_gc_id(struct interpreter *interpreter, long long objects) {
    long long count = interpreter->checks_each_callback ? count_collections(interpreter) : -1;
    long long counted = count < 0 ? 1 : count - (long long)interpreter->next_gc_id;
    if (counted <= 0 && objects <= 0)
        return false;
    if (counted > 1)
        vmc_count_dropped(interpreter->watched.vm, (uint64_t)counted - 1);
    interpreter->next_gc_id += counted > 1 ? (uint64_t)counted : 1;
    VMC_SET(&interpreter->cycle, VMC_GC_ID, interpreter->next_gc_id - 1);
    return true;
}

static void end_cycle(struct interpreter *interpreter, PyObject *info) {
    struct vmc_cycle *cycle = &interpreter->cycle;
    bool is_measured = interpreter->is_collecting;
    interpreter->is_collecting = false;
    uint64_t pause_ns = is_measured ? vmc_measure_end(interpreter->watched.vm, cycle) : 0;
    uint64_t end_ns = cycle->start_ns + pause_ns;
    long long generation = get_number(info, "generation"), objects = get_number(info, "collected");
    bool is_collection = assign_gc_id(interpreter, objects);
    if (!is_measured)
        return;
    if (generation >= 0) {
        cycle->type = generation == interpreter->oldest_generation ? VMC_TYPE_FULL : VMC_TYPE_YOUNG;
        snprintf(cycle->cause, sizeof cycle->cause, "generation %lld", generation);
    }
    if (objects >= 0)
        VMC_SET(cycle, VMC_OBJECTS_COLLECTED, objects);
    if (is_collection)
        steps_publish(&interpreter->steps, interpreter->watched.vm, cycle);
    else
        steps_note(&interpreter->steps, cycle);
    lifecycle_heartbeat_if_due(&interpreter->watched, end_ns);
}

static void on_collection(PyObject *module, bool is_start, PyObject *info) {
    if (is_start)
        begin_cycle(PyModule_GetState(module));
    else
        end_cycle(PyModule_GetState(module), info);
}

/* Returns NULL with an exception set on failure. */
static PyObject *call_gc(const char *function) {
    PyObject *gc = PyImport_ImportModule("gc");
    PyObject *result = gc ? PyObject_CallMethod(gc, function, NULL) : NULL;
    Py_DecRef(gc);
    return result;
}

/* A child opens its VM only at its first collection if it is likely to end at once, or if the
 * collector is disabled. That is so in the children that subprocess forks for a preexec_fn, which
 * exec without a goodbye. */
static PyObject *on_fork(PyObject *module, PyObject *unused) {
    (void)unused;
    struct interpreter *interpreter = PyModule_GetState(module);
    PyObject *enabled = forks_start_child() ? NULL : call_gc("isenabled");
    PyErr_Clear();
    interpreter->is_collecting = false;
    signals_install_handlers(false);
    if (enabled == Py_True && is_inherited(interpreter))
        open_vm(interpreter);
    Py_DecRef(enabled);
    return none();
}

/* Python keeps there the exception that nothing caught. A prompt, which goes on, defines ps1. */
static bool ends_of_memory_error(void) {
    PyObject *uncaught = PySys_GetObject(minor_version() >= 12 ? "last_exc" : "last_type");
    return uncaught && !PySys_GetObject("ps1") &&
           PyErr_GivenExceptionMatches(uncaught, PyExc_MemoryError);
}

static PyObject *on_interpreter_exit(PyObject *module, PyObject *unused) {
    (void)unused;
    struct interpreter *interpreter = PyModule_GetState(module);
    if (ends_of_memory_error()) {
        if (is_inherited(interpreter))
            open_vm(interpreter);
        vmc_count_out_of_memory(interpreter->watched.vm, VMC_MEMORY_OTHER);
    }
    lifecycle_close(&interpreter->watched);
    return none();
}

/* Calls owner.method(given) or owner.method(keyword=given). It steals both references. */
static bool call_with(PyObject *owner, const char *method, const char *keyword, PyObject *given) {
    PyObject *callee = owner && given ? PyObject_GetAttrString(owner, method) : NULL;
    PyObject *arguments = callee ? Py_BuildValue(keyword ? "()" : "(O)", given) : NULL;
    PyObject *keywords = arguments ? Py_BuildValue(keyword ? "{sO}" : "{}", keyword, given) : NULL;
    PyObject *result = keywords ? PyObject_Call(callee, arguments, keywords) : NULL;
    PyObject *held[] = {result, keywords, arguments, given, callee, owner};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(held); i++)
        Py_DecRef(held[i]);
    return result;
}

/* Passes one of our module's functions to `other.method`. */
static bool register_function(PyObject *module, const char *function, const char *other,
                              const char *method, const char *keyword) {
    PyObject *owner = PyImport_ImportModule(other);
    return owner && call_with(owner, method, keyword, PyObject_GetAttrString(module, function));
}

/* Returns false with an exception set if the gc module does not count in the way that we know. */
static bool find_counts(struct interpreter *interpreter) {
    PyObject *gc = PyImport_ImportModule("gc");
    bool has_callbacks = gc && PyObject_HasAttrString(gc, "callbacks");
    interpreter->get_stats = has_callbacks ? PyObject_GetAttrString(gc, "get_stats") : NULL;
    Py_DecRef(gc);
    if (interpreter->get_stats && count_collections(interpreter) >= 0)
        return true;
    PyErr_SetString(PyExc_ImportError,
                    "this Python lacks the gc.callbacks or gc.get_stats() that the agent knows");
    return false;
}

static bool install_gc_callback(PyObject *module) {
    struct interpreter *interpreter = PyModule_GetState(module);
    PyObject *gc = PyImport_ImportModule("gc");
    PyObject *callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    Py_DecRef(gc);
    if (!callbacks || !call_with(callbacks, "append", NULL, callback_new(on_collection, module)))
        return false;
    long long collections = count_collections(interpreter);
    if (collections < 0)
        return PyErr_NoMemory();
    interpreter->next_gc_id = (uint64_t)collections;
    /* Only the earlier releases are known to call back exactly once for each collection. */
    interpreter->checks_each_callback = minor_version() >= 14;
    return true;
}

static bool install_process_hooks(PyObject *module) {
    signals_install_handlers(false);
    forks_init();
    return exit_hooks_install() &&
           register_function(module, "on_fork", "posix", "register_at_fork", "after_in_child");
}

static bool install_hooks(PyObject *module) {
    const struct interpreter *interpreter = PyModule_GetState(module);
    /* atexit runs the first registered function last, so GCs in the program's handlers are seen. */
    return register_function(module, "on_exit", "atexit", "register", NULL) &&
           (interpreter->id != 0 || install_process_hooks(module)) && install_gc_callback(module);
}

static PyObject *start(PyObject *module, PyObject *arguments) {
    struct interpreter *interpreter = PyModule_GetState(module);
    const char *script, *version;
    if (!PyArg_ParseTuple(arguments, "ys", &script, &version))
        return NULL;
    interpreter->id = (uint64_t)PyInterpreterState_GetID(PyInterpreterState_Get());
    /* Before 3.10, every interpreter shares the main one's gc.callbacks. */
    if (interpreter->id != 0 && minor_version() < 10)
        return none();
    if (!find_counts(interpreter))
        return NULL;
    lifecycle_name_vm(interpreter->name, script, "interpreter", interpreter->id);
    snprintf(interpreter->version, sizeof interpreter->version, "%s", version);
    /* Block the exit signals until the handler that says goodbye is installed. */
    sigset_t mask = lifecycle_block_signals();
    open_vm(interpreter);
    bool is_installed = !interpreter->watched.vm || install_hooks(module);
    if (!is_installed)
        lifecycle_close(&interpreter->watched);
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return is_installed ? none() : NULL;
}

static void free_module(void *module) {
    struct interpreter *interpreter = PyModule_GetState(module);
    if (!interpreter)
        return;
    lifecycle_close(&interpreter->watched);
    Py_DecRef(interpreter->get_stats);
}

static PyMethodDef functions[] = {{"start", start, METH_VARARGS, NULL},
                                  {"on_fork", on_fork, METH_NOARGS, NULL},
                                  {"on_exit", on_interpreter_exit, METH_NOARGS, NULL},
                                  {0}};

// NOLINTNEXTLINE(performance-no-int-to-ptr): CPython's own way to write that value
static PyModuleDef_Slot slots[] = {{SLOT_INTERPRETERS, (void *)SUPPORTS_OWN_GIL}, {0}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vmcagent",
                                        .m_size = sizeof(struct interpreter),
                                        .m_methods = functions, .m_free = free_module};

PyMODINIT_FUNC PyInit_vmcagent(void) {
    /* The main interpreter imports the module first, so no other can race with this store. */
    if (!definition.m_slots && minor_version() >= 12)
        definition.m_slots = slots;
    return PyModuleDef_Init(&definition);
}
