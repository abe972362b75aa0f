/* Lists the files that --from names, in the order in which they must be read. */
#ifndef SOURCE_CSV_INVENTORY_H
#define SOURCE_CSV_INVENTORY_H

#include "source/csv/folder.h"
#include "source/csv/table_file.h"

struct inventory {
    bool is_folder;
    struct clock_steps steps;
    /* Of struct folder_file. The recorder's files come first, in the order in which they were
     * written. The others follow, starting with the one that has the most complete rows. */
    struct vector files;
    bool has_snapshot_files; /* the recorder's */
    /* An hour without findings has no file of them, so the other files must show who wrote them.
     * Only a recorder leaves a list of clock steps. */
    bool may_have_findings;
};

/* `path` is a folder or one file. The inventory must be freed even on failure. */
bool inventory_load(struct inventory *inventory, const char *path, struct error *error);
void inventory_free(struct inventory *inventory);

/* Whether a file of the recorder's is needed to show `moment`. Among the hours that have a file of
 * its table, those are the last two up to the moment and the first one after it. */
bool inventory_is_near(const struct inventory *inventory, size_t index, struct moment moment);

/* Whether a file of VMs or cycles has a column that came with the table of findings. */
bool inventory_is_of_findings_era(const struct table_file *file);

#endif
