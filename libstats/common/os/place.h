/* Tells two installations of one program apart, such as two Jettys or two app.js. */
#ifndef COMMON_OS_PLACE_H
#define COMMON_OS_PLACE_H

#include "words.h"

#include <stdint.h>

/* The name of a Python VM that runs a folder. */
#define VMCI_PYTHON_FOLDER "__main__.py"

enum {
    /* A number of this length in a file's name changes with each build or start. */
    VMCI_SERIAL_NUMBER_DIGITS = 6
};

/* Returns a hash of the working directory, the program's folder, and the base folders and
 * configuration files that the command names. Other arguments do not count, because they differ
 * among workers. It is 0 for a tool of the JDK, which is the same wherever it runs.
 *
 * Services in recordings are named after it, so it must not change. It touches no file, except to
 * find the folder that Node.js or Python runs. */
uint64_t vmci_place(const char *folder, const struct vmci_words *command, const char *program);

/* Returns a hash of a script's folder below the working directory, which tells api/index.js from
 * jobs/index.js wherever they are deployed. It is 0 if there is none, or it may hold a version. */
uint64_t vmci_subfolder(const char *folder, const struct vmci_words *command, const char *program);

bool vmci_is_folder(const char *path);

#endif
