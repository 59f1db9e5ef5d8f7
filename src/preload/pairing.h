/* What the layer makes of an op on a datatype. A communicator remembers its last few answers. */
#ifndef RDP_PAIRING_H
#define RDP_PAIRING_H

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

static inline rdp_pairing *rdp_pairing_recall(rdp_pairings *pairings, MPI_Op op, MPI_Datatype type)
{
    for (rdp_pairing *pairing = pairings->remembered;
         pairing < pairings->remembered + pairings->known; pairing++)
        if (pairing->type == type && pairing->op == op)
            return pairing;
    return NULL;
}

/* Local. The pairing lasts until the next call. */
rdp_pairing *rdp_pairing_make(rdp_pairings *pairings, MPI_Op op, MPI_Datatype type);

#endif
