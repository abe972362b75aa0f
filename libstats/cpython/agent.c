/* The CPython agent: a function in gc.callbacks, for each interpreter. It has no thread, since
 * one more would make os.fork() warn and unshare() fail. */
#include "callback.h"
#include "departures.h"

#include "../guest/guest.h"

enum {
    OLDEST_GENERATION = 2,
    /* Py_mod_multiple_interpreters and its value for "own GIL", which older versions refuse. */
    SLOT_INTERPRETERS = 3,
    SUPPORTS_OWN_GIL = 2
};

struct interpreter {
    struct guest guest;
    char name[GUEST_NAME_SIZE], version[32];
    uint64_t id, next_gc_id;
    struct vmc_cycle cycle;
    bool is_collecting;
};

static long minor_version(void) {
    return strtol(Py_GetVersion() + strlen("3."), NULL, 10);
}

static void open_vm(struct interpreter *interpreter) {
    guest_open(&interpreter->guest, &(struct vmc_options){.size = sizeof(struct vmc_options),
                                                          .name = interpreter->name,
                                                          .runtime = "cpython",
                                                          .version = interpreter->version,
                                                          .collector = "cyclic",
                                                          .isolate = interpreter->id});
}

static bool is_inherited(const struct interpreter *interpreter) {
    return interpreter->guest.vm && !vmc_token(interpreter->guest.vm);
}

/* -1 if it is missing. */
static long long number_in(PyObject *dictionary, const char *key) {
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
    vmc_measure_begin(interpreter->guest.vm, &interpreter->cycle, VMC_SCOPE_THREAD);
}

static void end_cycle(struct interpreter *interpreter, PyObject *info) {
    struct vmc_cycle *cycle = &interpreter->cycle;
    uint64_t gc_id = interpreter->next_gc_id++;
    if (!interpreter->is_collecting)
        return;
    interpreter->is_collecting = false;
    uint64_t pause_ns = vmc_measure_end(interpreter->guest.vm, cycle);
    long long generation = number_in(info, "generation"), objects = number_in(info, "collected");
    VMC_SET(cycle, VMC_GC_ID, gc_id);
    if (generation >= 0) {
        cycle->type = generation == OLDEST_GENERATION ? VMC_TYPE_FULL : VMC_TYPE_YOUNG;
        snprintf(cycle->cause, sizeof cycle->cause, "generation %lld", generation);
    }
    if (objects >= 0)
        VMC_SET(cycle, VMC_OBJECTS_COLLECTED, objects);
    vmc_publish_cycle(interpreter->guest.vm, cycle, &pause_ns, 1);
    guest_beat_if_due(&interpreter->guest, cycle->start_ns + pause_ns);
}

static void on_collection(PyObject *module, bool is_start, PyObject *info) {
    if (is_start)
        begin_cycle(PyModule_GetState(module));
    else
        end_cycle(PyModule_GetState(module), info);
}

/* NULL with an exception set, like any call. */
static PyObject *call_gc(const char *function) {
    PyObject *gc = PyImport_ImportModule("gc");
    PyObject *result = gc ? PyObject_CallMethod(gc, function, NULL) : NULL;
    Py_DecRef(gc);
    return result;
}

/* With the collector off, the child waits for its first collection. That leaves out the children
 * that subprocess makes for a preexec_fn, which exec without a goodbye. */
static PyObject *on_fork(PyObject *module, PyObject *unused) {
    (void)unused;
    struct interpreter *interpreter = PyModule_GetState(module);
    PyObject *enabled = call_gc("isenabled");
    PyErr_Clear();
    interpreter->is_collecting = false;
    if (enabled == Py_True && is_inherited(interpreter))
        open_vm(interpreter);
    Py_DecRef(enabled);
    return none();
}

static PyObject *on_exit_of_interpreter(PyObject *module, PyObject *unused) {
    (void)unused;
    struct interpreter *interpreter = PyModule_GetState(module);
    guest_close(&interpreter->guest);
    return none();
}

static bool count_earlier_collections(struct interpreter *interpreter) {
    PyObject *generations = call_gc("get_stats");
    for (Py_ssize_t i = 0; generations && i < PyList_Size(generations); i++)
        interpreter->next_gc_id += number_in(PyList_GetItem(generations, i), "collections");
    Py_DecRef(generations);
    return generations;
}

/* Calls owner.method(given), or owner.method(keyword=given). Takes the references to both. */
static bool hand_over(PyObject *owner, const char *method, const char *keyword, PyObject *given) {
    PyObject *callee = owner && given ? PyObject_GetAttrString(owner, method) : NULL;
    PyObject *arguments = callee ? Py_BuildValue(keyword ? "()" : "(O)", given) : NULL;
    PyObject *keywords = arguments ? Py_BuildValue(keyword ? "{sO}" : "{}", keyword, given) : NULL;
    PyObject *result = keywords ? PyObject_Call(callee, arguments, keywords) : NULL;
    PyObject *held[] = {result, keywords, arguments, given, callee, owner};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(held); i++)
        Py_DecRef(held[i]);
    return result;
}

/* Hands a function of ours to a function of another module. */
static bool enrol(PyObject *module, const char *function, const char *other, const char *method,
                  const char *keyword) {
    PyObject *owner = PyImport_ImportModule(other);
    return owner && hand_over(owner, method, keyword, PyObject_GetAttrString(module, function));
}

static bool follow_collections(PyObject *module) {
    PyObject *gc = PyImport_ImportModule("gc");
    PyObject *callbacks = gc ? PyObject_GetAttrString(gc, "callbacks") : NULL;
    Py_DecRef(gc);
    return callbacks && hand_over(callbacks, "append", NULL, callback_new(on_collection, module)) &&
           count_earlier_collections(PyModule_GetState(module));
}

static bool follow_process(PyObject *module) {
    return departures_follow() &&
           enrol(module, "on_fork", "posix", "register_at_fork", "after_in_child");
}

static PyObject *start(PyObject *module, PyObject *arguments) {
    struct interpreter *interpreter = PyModule_GetState(module);
    const char *script, *version;
    if (!PyArg_ParseTuple(arguments, "ys", &script, &version))
        return NULL;
    interpreter->id = (uint64_t)PyInterpreterState_GetID(PyInterpreterState_Get());
    /* There, every interpreter's gc.callbacks is the main one's list. */
    if (interpreter->id != 0 && minor_version() < 10)
        return none();
    guest_name(interpreter->name, script, "interpreter", interpreter->id);
    snprintf(interpreter->version, sizeof interpreter->version, "%s", version);
    open_vm(interpreter);
    if (!interpreter->guest.vm)
        return none();
    /* The first to register is the last to run, so the program's own handlers are watched. */
    if (enrol(module, "on_exit", "atexit", "register", NULL) &&
        (interpreter->id != 0 || follow_process(module)) && follow_collections(module))
        return none();
    guest_close(&interpreter->guest);
    return NULL;
}

static void free_module(void *module) {
    struct interpreter *interpreter = PyModule_GetState(module);
    if (interpreter)
        guest_close(&interpreter->guest);
}

static PyMethodDef functions[] = {{"start", start, METH_VARARGS, NULL},
                                  {"on_fork", on_fork, METH_NOARGS, NULL},
                                  {"on_exit", on_exit_of_interpreter, METH_NOARGS, NULL},
                                  {0}};

// NOLINTNEXTLINE(performance-no-int-to-ptr): CPython's own way to write that value
static PyModuleDef_Slot slots[] = {{SLOT_INTERPRETERS, (void *)SUPPORTS_OWN_GIL}, {0}};

static struct PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "vmcagent",
                                        .m_size = sizeof(struct interpreter),
                                        .m_methods = functions, .m_free = free_module};

PyMODINIT_FUNC PyInit_vmcagent(void) {
    /* The main interpreter comes first, so no other is running while this is stored. */
    if (!definition.m_slots && minor_version() >= 12)
        definition.m_slots = slots;
    return PyModuleDef_Init(&definition);
}
