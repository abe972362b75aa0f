/* Relates pools, their shared GCs, and the VMs' contributions to those. */
#ifndef MODEL_SHARING_H
#define MODEL_SHARING_H

#include "model/fleet.h"

/* The `cause` of a cycle that a shared GC forced. Recordings store it. */
extern const char forced_cause[];
/* The `reason` of a shared GC that ran because a create found no space. */
extern const char no_space_reason[];

/* Formats a pool's token as its pool_id. */
struct cell_text pool_id_of(uint64_t token);

/* Whether the VM may be a member. Anyone can claim a token, so only the pool's owner is trusted. */
bool pool_admits(const struct pool *pool, const struct vm_row *vm);

/* Returns the pool that this VM means by the token, or NULL. */
const struct pool *pool_find(const struct fleet *fleet, uint64_t token, const struct vm_row *vm);

/* Returns NULL if the VM did not contribute to this shared GC, or did so too long ago. */
const struct contribution *contribution_to(const struct vm_sharing *sharing, uint64_t pool_id,
                                           double shared_id);

/* Returns the VM's latest contribution to the pool, or NULL. */
const struct contribution *contribution_latest(const struct vm_sharing *sharing, uint64_t pool_id);

/* Whether the VM is alive and may hold versions in the pool. */
bool pool_may_have_member(const struct pool *pool, const struct vm *vm);

/* Returns the share of the pool that the VM keeps, with its group if it has one. */
double old_versions_pct(const struct old_versions *held);

/* Sets the VM's old_versions, which are valid until the next poll. */
void sharing_note_old_versions(const struct fleet *fleet, struct vm *vm);

/* Announces a finished shared GC, and keeps a copy if the fleet keeps history. */
void shared_add(struct fleet *fleet, const struct shared_row *cycle);

/* Adds the kept shared GCs and those in progress. The rows still belong to the fleet. */
void shared_list(const struct fleet *fleet, struct vector *rows);

bool cycle_is_part_of(const struct cycle_row *cycle, const struct shared_row *shared);

/* Returns the shared GC that a VM's cycle contributed to, or NULL if the fleet does not have it. */
const struct shared_row *shared_of_cycle(const struct fleet *fleet, const struct cycle_row *cycle);

/* Adds a newly allocated contribution_row for each VM that is known to have contributed. */
void shared_list_contributions(const struct fleet *fleet, const struct shared_row *shared,
                               struct vector *rows);

#endif
