/* Whether redop takes an op on a datatype. A communicator remembers its last few answers. */
#ifndef RDP_PLAN_H
#define RDP_PLAN_H

#include "coll/context.h"

typedef struct rdp_plan {
    MPI_Op key;
    MPI_Datatype type;
    bool builtin;
    rdp_element element; /* its size is 0 if the pair is left to the MPI */
    redop_op op;
} rdp_plan;

enum { RDP_PLAN_COUNT = 8 };

/* Only predefined datatypes are remembered, since others' handles come back. A user op's handle can
 * only come back as another user op's. */
typedef struct rdp_plans {
    unsigned known, next;
    rdp_plan remembered[RDP_PLAN_COUNT];
    rdp_plan passing;
} rdp_plans;

/* MPICH's null handles are not 0, and Open MPI's f2c functions give 0 for a bad one. */
#define RDP_IS_NULL(handle, null) (!(handle) || (handle) == (null))

static inline rdp_plan *rdp_plan_recall(rdp_plans *plans, MPI_Op op, MPI_Datatype type)
{
    for (rdp_plan *plan = plans->remembered; plan < plans->remembered + plans->known; plan++)
        if (plan->type == type && plan->key == op)
            return plan;
    return NULL;
}

/* Local. Returns an MPI code: a failure has been through comm's error handler. *made lasts until
 * the next call. */
int rdp_plan_make(rdp_plans *plans, MPI_Op op, MPI_Datatype type, MPI_Comm comm, rdp_plan **made);

#endif
