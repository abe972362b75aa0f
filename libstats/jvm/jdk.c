#include "jdk.h"

static const struct jdk releases[] = {
    {.version = 8, .word_size_offset = 0x50},
    {.version = 11, .management_version = 0x20020000, .command_slot = 37, .word_size_offset = 0x48},
    {.version = 17, .management_version = 0x20030000, .command_slot = 38, .word_size_offset = 0x28},
    {.version = 21, .management_version = 0x20040000, .command_slot = 39, .word_size_offset = 0x28},
    {.version = 25, .management_version = 0x20040000, .command_slot = 39, .word_size_offset = 0x20},
};

const struct jdk *jdk_find(int version) {
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (releases[i].version == version)
            return &releases[i];
    return NULL;
}
