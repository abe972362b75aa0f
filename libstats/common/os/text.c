#include "text.h"

#include <string.h>

void vmci_copy_text(char *to, size_t size, const char *from) {
    size_t length = from ? strnlen(from, size - 1) : 0;
    while (length > 0 && (from[length] & 0xc0) == 0x80)
        length--;
    memset(to, 0, size);
    if (length)
        memcpy(to, from, length);
}

uint64_t vmci_hash(uint64_t hash, const void *bytes, size_t size) {
    for (const unsigned char *byte = bytes; size--; byte++)
        hash = (hash ^ *byte) * UINT64_C(0x100000001b3);
    return hash;
}
