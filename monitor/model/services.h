/* Groups VMs by service, and sums a service up in one row. */
#ifndef MODEL_SERVICES_H
#define MODEL_SERVICES_H

#include "model/fleet.h"

struct service {
    const char *name;  /* vm_row_service of its VMs; NULL for a VM that has no name */
    struct vector vms; /* of struct vm, the worst first and the ended ones last; never empty */
};

#define FIELD FIELD_MEMBER
struct service_row {
    struct vm_row row; /* first, so that a pointer to either is a pointer to both */
#include "model/service_fields.def"
};
#undef FIELD

/* The fields of `vms`, and then the service's own. */
extern const struct table services_table;

/* Adds a struct service for each service of the VMs, in the order of their worst VMs. The services
 * point into the VMs. */
void services_group(const struct vector *vms, struct vector *services);
/* The same in the order of `vms`. Sort a service's VMs before its row is filled. */
void services_group_unsorted(const struct vector *vms, struct vector *services);
void services_free(struct vector *services);

/* Returns the row of the VM that was seen last. */
const struct vm_row *service_latest(const struct service *service);

/* Returns the VM whose finding the service's row tells. An alarm on a VM that has died outranks its
 * healthy successor. */
const struct vm *service_worst_vm(const struct service *service);

/* Counts add up over all VMs, and sizes and rates over the running ones. A peak, a percentile or a
 * share is the highest of any one VM. The row's texts are those of the VMs. */
void service_fill_row(const struct service *service, struct service_row *row);

#endif
