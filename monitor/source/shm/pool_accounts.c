#include "source/shm/pool_accounts.h"

#include "model/runtimes.h"
#include "model/sharing.h"
#include "source/shm/pool_file.h"
#include "source/shm/shm_dirs.h"
#include "source/shm/vm_reader.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

/* An account takes time in proportion to the pool's blocks and references. */
struct effort {
    uint64_t max_steps;
    uint64_t rest; /* the next account waits for this many times the CPU time of the last */
};
static const struct effort when_asked = {128 << 20, 10}, for_findings = {16 << 20, 200};

static bool may_have_finding(const struct pool *pool, const struct fleet *fleet) {
    for (size_t i = 0; pool->row.used_pct >= OLD_VERSIONS_PCT && i < fleet->vms.count; i++) {
        const struct vm *vm = fleet->vms.items[i];
        if (!pool_may_have_member(pool, vm))
            continue;
        /* A JVM's holds count only after a contribution, and a C program never makes one. */
        const struct contribution *part = contribution_latest(&vm->sharing, pool->token);
        if (part ? part->old_version_bytes != 0 : !text_equals(vm->row.runtime, RUNTIME_HOTSPOT))
            return true;
    }
    return false;
}

static struct pool_account *read_file(const struct object *object, const char *segment,
                                      uint64_t max_steps) {
    static const char no_file[] = "it is another runtime's heap, or its file is gone";
    char *path = xasprintf(VMC_POOL_PATH_FORMAT, segment, "");
    char *file = xasprintf("%s%.*s", strrchr(path, '/') + 1, (int)sizeof object->header.name,
                           object->header.name);
    struct stat status;
    int fd = strchr(file, '/') ? -ENOENT
                               : open_unless_mounted(dirfd(object->dir->directory), file, &status);
    free(path);
    free(file);
    if (fd < 0)
        return pool_file_unknown(fd == -EACCES ? "only its owner and root may read it"
                                 : fd == -ENOENT || fd == -EINVAL ? no_file
                                                                  : "its file cannot be opened");
    /* Anyone can give an object the name and the id of another user's pool. */
    struct pool_account *account = status.st_uid == object->owner
                                       ? pool_file_read(fd, object->header.token, max_steps)
                                       : pool_file_unknown(no_file);
    close(fd);
    return account;
}

static void identify(struct holder *holder, const struct pool *pool, const struct fleet *fleet,
                     const struct vm_reader *member) {
    if (!member) {
        struct hold_row row = {.name = holder->name, .pid = NAN};
        holder->is_selected = fleet_selects(fleet, &holds_table, &row);
        holder_sum_up(holder, NULL);
        return;
    }
    const struct vm *vm = member->vm;
    holder->vm = map_text(&pool->account->texts, vm->row.vm);
    holder->name = vm->row.name ? map_text(&pool->account->texts, vm->row.name) : holder->name;
    holder->pid = vm->row.pid;
    holder->is_selected = member->is_selected;
    holder_sum_up(holder, contribution_latest(&vm->sharing, pool->token));
}

void pool_accounts_update(struct pool_reader *reader, const struct fleet *fleet,
                          const struct vector *vms) {
    struct pool *pool = reader->pool;
    bool is_asked = fleet->sharing.wants_holds,
         is_needed = is_asked || may_have_finding(pool, fleet);
    const struct effort *effort = is_asked ? &when_asked : &for_findings;
    if (!is_needed) {
        pool_account_free(pool->account);
        pool->account = NULL;
    }
    bool has_rested = vmc_now() - reader->account_ns >= effort->rest * reader->account_cpu_ns;
    if (!is_needed || (pool->account && !has_rested))
        return;
    uint64_t start_cpu_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID);
    pool_account_free(pool->account);
    pool->account = read_file(&reader->object, fleet->segment, effort->max_steps);
    pool->account->time = fleet->time;
    for (size_t i = 0; i < pool->account->holders.count; i++) {
        struct holder *holder = pool->account->holders.items[i];
        identify(holder, pool, fleet, pool_reader_find_member(reader, vms, holder->token));
    }
    reader->account_cpu_ns = vmci_clock_ns(CLOCK_THREAD_CPUTIME_ID) - start_cpu_ns;
    reader->account_ns = vmc_now();
}
