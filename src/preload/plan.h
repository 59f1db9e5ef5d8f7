/* What the layer makes of an op on a datatype. A communicator remembers its last few answers. */
#ifndef RDP_PLAN_H
#define RDP_PLAN_H

#include "devices/layout.h"
#include "preload/engine.h"

typedef struct rdp_plan {
    MPI_Op op;
    MPI_Datatype type;
    bool builtin, predefined;
    rdp_layout layout; /* its size is 0 if the pair is left to the MPI */
    rdp_method method; /* of a built-in op */
} rdp_plan;

enum { RDP_PLAN_COUNT = 8 };

/* Only predefined datatypes are remembered, since others' handles come back. A user op's handle can
 * only come back as another user op's. */
typedef struct rdp_plans {
    unsigned known, next;
    rdp_plan remembered[RDP_PLAN_COUNT];
    rdp_plan passing;
} rdp_plans;

static inline rdp_plan *rdp_plan_recall(rdp_plans *plans, MPI_Op op, MPI_Datatype type)
{
    for (rdp_plan *plan = plans->remembered; plan < plans->remembered + plans->known; plan++)
        if (plan->type == type && plan->op == op)
            return plan;
    return NULL;
}

/* Local. The plan lasts until the next call. */
rdp_plan *rdp_plan_make(rdp_plans *plans, MPI_Op op, MPI_Datatype type);

#endif
