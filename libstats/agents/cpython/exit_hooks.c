#include "exit_hooks.h"

#include "agents/runtime/lifecycle.h"
#include "forks.h"

enum exit_function {
    EXIT,
    EXECV,
    EXECVE,
    EXIT_FUNCTIONS
};

static PyObject *originals[EXIT_FUNCTIONS];

/* It leaves any call but the plain one alone, which may yet fail. */
static void publish_status(PyObject *arguments, PyObject *keywords) {
    PyObject *given =
        !keywords && PyTuple_Size(arguments) == 1 ? PyTuple_GetItem(arguments, 0) : NULL;
    int overflow = 0;
    long status =
        given && PyLong_Check(given) ? PyLong_AsLongAndOverflow(given, &overflow) : LONG_MAX;
    if (overflow || status < INT_MIN || status > INT_MAX)
        return;
    lifecycle_publish_exit((int)status, 0);
}

static PyObject *call_original(enum exit_function which, PyObject *arguments, PyObject *keywords) {
    if (which == EXIT)
        publish_status(arguments, keywords);
    else
        forks_note_exit(0);
    lifecycle_goodbye_all();
    PyObject *result = PyObject_Call(originals[which], arguments, keywords);
    lifecycle_cancel_goodbye_all();
    return result;
}

#define WRAPPER(function, which)                                                                   \
    static PyObject *function(PyObject *posix, PyObject *arguments, PyObject *keywords) {          \
        (void)posix;                                                                               \
        return call_original(which, arguments, keywords);                                          \
    }
WRAPPER(wrap_exit, EXIT)
WRAPPER(wrap_execv, EXECV)
WRAPPER(wrap_execve, EXECVE)

#define DEFINITION(name, function)                                                                 \
    { name, (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS, NULL }

static PyMethodDef wrappers[EXIT_FUNCTIONS] = {[EXIT] = DEFINITION("_exit", wrap_exit),
                                               [EXECV] = DEFINITION("execv", wrap_execv),
                                               [EXECVE] = DEFINITION("execve", wrap_execve)};

/* Copies the docstring, with the signature where the inspect module expects it. It is never
 * freed. */
static bool copy_documentation(PyObject *original, PyMethodDef *wrapper) {
    PyObject *signature = PyObject_GetAttrString(original, "__text_signature__");
    PyObject *summary = signature ? PyObject_GetAttrString(original, "__doc__") : NULL;
    PyObject *text =
        summary ? PyUnicode_FromFormat("%s%S\n--\n\n%S", wrapper->ml_name, signature, summary)
                : NULL;
    PyObject *bytes = text ? PyUnicode_AsUTF8String(text) : NULL;
    wrapper->ml_doc = bytes ? strdup(PyBytes_AsString(bytes)) : NULL;
    PyObject *held[] = {bytes, text, summary, signature};
    for (size_t i = 0; i < Py_ARRAY_LENGTH(held); i++)
        Py_DecRef(held[i]);
    return bytes;
}

/* Programs test `os.execve in os.supports_fd`, so the wrapper must be in that set. */
static bool keep_fd_support(PyObject *os, PyObject *original, PyObject *wrapper) {
    PyObject *supporters = PyObject_GetAttrString(os, "supports_fd");
    int found = supporters ? PySet_Discard(supporters, original) : -1;
    bool is_kept = found == 0 || (found > 0 && PySet_Add(supporters, wrapper) == 0);
    Py_DecRef(supporters);
    return is_kept;
}

/* The wrapper is a built-in function of the same module, so it prints and pickles like the
 * original. */
static bool replace(enum exit_function which, PyObject *module, PyObject *os) {
    const char *name = wrappers[which].ml_name;
    originals[which] = PyObject_GetAttrString(module, name);
    /* If it is not a built-in function, another tool has wrapped it. Leave that alone. */
    if (originals[which] && !PyCFunction_Check(originals[which]))
        return true;
    bool is_documented = originals[which] && copy_documentation(originals[which], &wrappers[which]);
    PyObject *owner = is_documented ? PyModule_GetNameObject(module) : NULL;
    PyObject *wrapper = owner ? PyCFunction_NewEx(&wrappers[which], module, owner) : NULL;
    bool is_replaced = wrapper && PyObject_SetAttrString(module, name, wrapper) == 0 &&
                       keep_fd_support(os, originals[which], wrapper) &&
                       PyObject_SetAttrString(os, name, wrapper) == 0;
    Py_DecRef(wrapper);
    Py_DecRef(owner);
    return is_replaced;
}

bool exit_hooks_install(void) {
    PyObject *posix = PyImport_ImportModule("posix");
    PyObject *os = posix ? PyImport_ImportModule("os") : NULL;
    bool is_done = os;
    for (enum exit_function which = 0; is_done && which < EXIT_FUNCTIONS; which++)
        is_done = replace(which, posix, os);
    Py_DecRef(os);
    Py_DecRef(posix);
    return is_done;
}
