/* Puts probes into a class file's methods. What it does not fully understand, it refuses. */
#ifndef PROFILE_CLASS_FILE_H
#define PROFILE_CLASS_FILE_H

#include "class_bytes.h"

/* Every module reads java.lang, and every class loader leaves it to the JVM's own. */
#define PROBE_CLASS "java/lang/VmctopProbe"
#define PROBE_THREAD_CLASS "java/lang/Thread"

#define WHY_INTRINSIC "the JVM runs code of its own in its place"

enum probe_call {
    PROBE_BEGIN,
    PROBE_NOW,
    PROBE_END,
    PROBE_CALLS
};

enum {
    PROBE_IDS = 1 << 15
};

/* The probe class's methods, all static and native. */
extern const struct probe_method { const char *name, *descriptor; } probe_methods[PROBE_CALLS];

struct probe_choice {
    /* Under PROBE_IDS, or negative to leave the method alone. */
    int (*id_of)(struct input name, struct input descriptor);
    /* That method stays as it was. */
    void (*refuse)(int id, const char *why);
};

/* Gives NULL, or why the whole class is refused. */
const char *class_file_add_probes(struct input class, const struct probe_choice *choice,
                                  struct output *out);

void class_file_of_probe(struct output *out);

#endif
