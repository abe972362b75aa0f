/* Copies text into fields of a fixed size, and hashes it. */
#ifndef COMMON_OS_TEXT_H
#define COMMON_OS_TEXT_H

#include <stddef.h>
#include <stdint.h>

/* Copies as many whole UTF-8 characters as fit, and fills the rest with zeros. `from` may be
 * NULL. */
void vmci_copy_text(char *to, size_t size, const char *from);

/* Continues a 64-bit FNV-1a hash. VM ids and services are made with it, so it must never change. */
uint64_t vmci_hash(uint64_t hash, const void *bytes, size_t size);
#define VMCI_HASH_START UINT64_C(0xcbf29ce484222325)

#endif
