/* Reading a record from a JVM, which may hold anything. */
#ifndef PROFILE_PAYLOAD_H
#define PROFILE_PAYLOAD_H

#include <stdbool.h>
#include <string.h>

/* What is left to read. */
struct payload {
    const char *bytes;
    size_t size;
};

/* These give false or NULL if the record is too short. */

static inline bool payload_take(struct payload *payload, void *to, size_t size) {
    if (size > payload->size)
        return false;
    memcpy(to, payload->bytes, size);
    *payload = (struct payload){payload->bytes + size, payload->size - size};
    return true;
}

/* Not cleaned. */
static inline const char *payload_text(struct payload *payload) {
    const char *text = payload->bytes, *end = memchr(text, '\0', payload->size);
    if (!end)
        return NULL;
    *payload = (struct payload){end + 1, payload->size - (size_t)(end + 1 - text)};
    return text;
}

#endif
