#include "jdk.h"

static const struct jdk releases[] = {
    {.version = 17, .management_version = 0x20030000, .command_slot = 38, .word_size_offset = 0x28},
};

const struct jdk *jdk_find(int version) {
    for (size_t i = 0; i < sizeof releases / sizeof *releases; i++)
        if (releases[i].version == version)
            return &releases[i];
    return NULL;
}
