#include "departures.h"

#include "../guest/guest.h"

enum departure {
    EXIT,
    EXECV,
    EXECVE,
    DEPARTURES
};

static PyObject *originals[DEPARTURES];

static PyObject *depart(enum departure way, PyObject *arguments, PyObject *keywords) {
    vmc_goodbye(guest_main_vm());
    PyObject *result = PyObject_Call(originals[way], arguments, keywords);
    vmc_cancel_goodbye(guest_main_vm());
    return result;
}

#define STAND_IN(function, way)                                                                    \
    static PyObject *function(PyObject *posix, PyObject *arguments, PyObject *keywords) {          \
        (void)posix;                                                                               \
        return depart(way, arguments, keywords);                                                   \
    }
STAND_IN(exit_now, EXIT)
STAND_IN(exec_v, EXECV)
STAND_IN(exec_ve, EXECVE)

/* With the signature where inspect looks for it. */
#define DEFINITION(name, function, parameters, summary)                                            \
    {                                                                                              \
        name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS,               \
            name "($module, " parameters ")\n--\n\n" summary                                       \
    }

static PyMethodDef stand_ins[DEPARTURES] = {
    [EXIT] = DEFINITION("_exit", exit_now, "/, status", "End the process at once."),
    [EXECV] = DEFINITION("execv", exec_v, "path, argv, /", "Replace the process."),
    [EXECVE] = DEFINITION("execve", exec_ve, "/, path, argv, env", "Replace the process.")};

/* Programs ask `os.execve in os.supports_fd`. */
static bool keep_fd_support(PyObject *os, PyObject *original, PyObject *stand_in) {
    PyObject *supporters = PyObject_GetAttrString(os, "supports_fd");
    int found = supporters ? PySet_Discard(supporters, original) : -1;
    bool is_kept = found == 0 || (found > 0 && PySet_Add(supporters, stand_in) == 0);
    Py_DecRef(supporters);
    return is_kept;
}

/* A built-in function of posix like the original, so it prints and pickles the same. */
static bool replace(enum departure way, PyObject *posix, PyObject *os) {
    const char *name = stand_ins[way].ml_name;
    originals[way] = PyObject_GetAttrString(posix, name);
    PyObject *owner = originals[way] ? PyModule_GetNameObject(posix) : NULL;
    PyObject *stand_in = owner ? PyCFunction_NewEx(&stand_ins[way], posix, owner) : NULL;
    bool is_replaced = stand_in && keep_fd_support(os, originals[way], stand_in) &&
                       PyObject_SetAttrString(posix, name, stand_in) == 0 &&
                       PyObject_SetAttrString(os, name, stand_in) == 0;
    Py_DecRef(stand_in);
    Py_DecRef(owner);
    return is_replaced;
}

bool departures_follow(void) {
    PyObject *posix = PyImport_ImportModule("posix");
    PyObject *os = posix ? PyImport_ImportModule("os") : NULL;
    bool is_done = os;
    for (enum departure way = 0; is_done && way < DEPARTURES; way++)
        is_done = replace(way, posix, os);
    Py_DecRef(os);
    Py_DecRef(posix);
    return is_done;
}
