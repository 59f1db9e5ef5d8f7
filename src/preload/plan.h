/* What the layer makes of an op on a datatype. A communicator remembers its last few answers. */
#ifndef RDP_PRELOAD_PLAN_H
#define RDP_PRELOAD_PLAN_H

#include "devices/layout.h"
#include "preload/engine.h"

typedef struct rdp_pairing {
    MPI_Op op;
    MPI_Datatype type;
    bool builtin, predefined;
    rdp_layout layout; /* its size is 0 if the pair is left to the MPI */
    rdp_method method; /* of a built-in op */
} rdp_pairing;

enum { RDP_PAIRING_COUNT = 8 };

/* Only predefined datatypes are remembered, since others' handles come back. A user op's handle can
 * only come back as another user op's. */
typedef struct rdp_pairings {
    unsigned known, next;
    rdp_pairing remembered[RDP_PAIRING_COUNT];
    rdp_pairing passing;
} rdp_pairings;

static inline rdp_pairing *rdp_pairing_recall(rdp_pairings *plans, MPI_Op op, MPI_Datatype type)
{
    for (rdp_pairing *plan = plans->remembered; plan < plans->remembered + plans->known; plan++)
        if (plan->type == type && plan->op == op)
            return plan;
    return NULL;
}

/* Local. The plan lasts until the next call. */
rdp_pairing *rdp_pairing_make(rdp_pairings *plans, MPI_Op op, MPI_Datatype type);

#endif
