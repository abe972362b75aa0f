/* Derives a JVM's default name. The agent and the monitor share this, so all sources agree. */
#ifndef COMMON_HOTSPOT_NAMING_H
#define COMMON_HOTSPOT_NAMING_H

#include "common/os/words.h"

#include <stdbool.h>
#include <stddef.h>

/* Takes a command line: `length` bytes of arguments, each ended by a NUL. A program other than
 * `java` keeps its own name. Returns false if the name is a guess, as when an @file may name the
 * main class. */
bool naming_from_arguments(const char *arguments, size_t length, char *name, size_t size);

/* Improves such a guess, from the properties sun.java.command and java.class.path. The second may
 * be NULL. `has_main_module` says that `java` was given -m. */
void naming_from_command(const char *command, const char *class_path, bool has_main_module,
                         char *name, size_t size);

/* The start of the option by which `java` passes -m on to the JVM. */
#define NAMING_MODULE_OPTION "-Djdk.module.main="

#endif
