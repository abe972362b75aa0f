#include "heap/chain_label.h"

#include "util/alloc.h"
#include "util/java_names.h"
#include "util/text.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

char *chain_take_step(char **rest) {
    char *step = *rest, *end = strstr(step, HEAP_STEP_SEPARATOR);
    if (end)
        *end = '\0';
    *rest = end ? end + strlen(HEAP_STEP_SEPARATOR) : NULL;
    return step;
}

/* These say what kind of holder the JDK is, so they are kept like the application's fields. */
static bool is_telling(const char *class, const char *field) {
    static const char *const fields[] = {"threadLocals ", "inheritableThreadLocals ", "workQueue "};
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        if (strncmp(field, fields[i], strlen(fields[i])) == 0)
            return true;
    return !java_names_is_jdk(class) || strcmp(class, "java.lang.Thread") == 0;
}

/* Shortens "stored in field x of C" to "C.x". Returns NULL for a step that is left out. */
static char *shorten(const char *step, bool keeps_jdk, bool *has_own_field) {
    static const char array[] = " in array ", field[] = " field ", of[] = " of ";
    const char *name = strstr(step, field), *class = name ? strstr(name, of) : NULL;
    if (!class && strstr(step, array))
        return keeps_jdk ? xstrdup(strstr(step, array) + strlen(array)) : NULL;
    if (!class)
        return keeps_jdk || (!strstr(step, "the class loader") && !strstr(step, "a global root"))
                   ? xstrdup(step)
                   : NULL;
    name += strlen(field);
    int name_length = (int)(class - name);
    class += strlen(of);
    bool is_own = is_telling(class, name);
    *has_own_field |= is_own;
    return is_own || keeps_jdk || strstr(step, " static field ")
               ? xasprintf("%.*s.%.*s",
                           MIN((int)strcspn(class, " "), java_names_stable_length(class)), class,
                           name_length, name)
               : NULL;
}

/* It ends at a static field, since what holds a class rarely matters. */
static char *join_steps(const char *chain, bool keeps_jdk, bool *has_own_field) {
    char *steps = xstrdup(chain), *label = NULL;
    for (char *rest = steps; rest;) {
        const char *step = chain_take_step(&rest);
        char *link = shorten(step, keeps_jdk, has_own_field);
        if (link)
            label = text_append(label, JAVA_NAMES_LINK, link);
        if (strstr(step, " static field "))
            break;
    }
    free(steps);
    return label;
}

char *chain_label(const char *chain) {
    bool has_own_field = false;
    char *label = join_steps(chain, false, &has_own_field);
    if (has_own_field)
        return label;
    free(label);
    return join_steps(chain, true, &has_own_field);
}
