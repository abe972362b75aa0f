/* A crash log is usually in the working directory, whose name may be a secret. A terminal shows its
 * path, but what vmctop writes or passes on has only the file's name. */
#ifndef MODEL_SECRETS_H
#define MODEL_SECRETS_H

#include "model/fleet.h"

/* Cuts the folder of the VM's crash log out of a text about that VM, which may be NULL. */
void secrets_cut(const struct vm_row *vm, char *text);

/* Adds a newly allocated copy of each row, without those folders. */
void secrets_copy_rows(const struct fleet *fleet, const struct table *table,
                       const struct vector *rows, struct vector *copies);

#endif
