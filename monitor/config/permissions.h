/* Checks whether a configuration can be trusted with commands. */
#ifndef CONFIG_PERMISSIONS_H
#define CONFIG_PERMISSIONS_H

#include <stdbool.h>
#include <sys/stat.h>

/* Whether anyone but root and our own user can change the file. `status` is that of the open file.
 */
bool permissions_let_others_change(const char *path, const struct stat *status);

#endif
