#include "callback.h"

#include <stddef.h>
#include <structmember.h>

/* Vectorcall joined the stable ABI in 3.12, but has been unchanged since 3.9. */
#define HAS_VECTORCALL (1U << 11)
#define COUNT_IN(flagged_count) ((flagged_count) & (SIZE_MAX >> 1))

struct callback {
    PyObject head;
    PyObject *(*vectorcall)(PyObject *, PyObject *const *, size_t, PyObject *);
    callback_function *function;
    PyObject *module;
};

static PyObject *call(PyObject *object, PyObject *const *arguments, size_t count, PyObject *names) {
    (void)names;
    struct callback *self = (struct callback *)object;
    if (!self->function || COUNT_IN(count) != 2 || !PyUnicode_Check(arguments[0]) ||
        !PyDict_Check(arguments[1]))
        return none();
    bool is_start = PyUnicode_CompareWithASCIIString(arguments[0], "start") == 0;
    if (is_start || PyUnicode_CompareWithASCIIString(arguments[0], "stop") == 0)
        self->function(self->module, is_start, arguments[1]);
    return none();
}

static PyObject *call_with_tuple(PyObject *object, PyObject *tuple, PyObject *keywords) {
    (void)keywords;
    PyObject *arguments[2];
    return PyArg_ParseTuple(tuple, "OO", &arguments[0], &arguments[1])
               ? call(object, arguments, 2, NULL)
               : NULL;
}

static void release(PyObject *object) {
    PyObject *type = (PyObject *)Py_TYPE(object);
    Py_DecRef(((struct callback *)object)->module);
    PyObject_Free(object);
    Py_DecRef(type);
}

static PyMemberDef members[] = {
    {"__vectorcalloffset__", T_PYSSIZET, offsetof(struct callback, vectorcall), READONLY, NULL},
    {0}};

static PyType_Slot slots[] = {
    {Py_tp_call, call_with_tuple}, {Py_tp_dealloc, release}, {Py_tp_members, members}, {0}};

static PyType_Spec specification = {.name = "vmcagent.callback",
                                    .basicsize = sizeof(struct callback),
                                    .flags = Py_TPFLAGS_DEFAULT | HAS_VECTORCALL,
                                    .slots = slots};

PyObject *callback_new(callback_function *function, PyObject *module) {
    PyObject *type = PyType_FromSpec(&specification);
    struct callback *self = type ? (void *)PyType_GenericAlloc((PyTypeObject *)type, 0) : NULL;
    Py_DecRef(type);
    if (!self)
        return NULL;
    Py_IncRef(module);
    self->vectorcall = call;
    self->function = function;
    self->module = module;
    return &self->head;
}
