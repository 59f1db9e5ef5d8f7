/* What the layer keeps for each communicator that the program reduces on. */
#ifndef RDP_COMMUNICATORS_H
#define RDP_COMMUNICATORS_H

#include "preload/pairing.h"

#include <stdatomic.h>

/* A communicator earns its team with this many calls, so that one that is made for a few pays no
 * set-up. Credit is in bytes, and long inputs earn it sooner. */
enum { RDP_CALLS_TO_EARN = 32 };
enum {
    RDP_CREDIT_PER_CALL = 64 << 10,
    RDP_CREDIT_NEEDED = RDP_CALLS_TO_EARN * RDP_CREDIT_PER_CALL
};

/* All but comm belongs to the one thread that may be in a collective on the communicator. */
typedef struct rdp_record {
    _Atomic(MPI_Comm) comm; /* MPI_COMM_NULL while the record is spare */
    bool refused;           /* everything goes to the MPI, for good */
    bool host_only;         /* the program has promised so */
    int rank, size;
    uint64_t credit; /* towards a team, and the same on every rank */
    rdp_team *team;  /* held */
    struct rdp_record *next_spare, *older;
    rdp_pairings pairings;
} rdp_record;

/* A cache in front of the communicators' attributes. Records are reused but never freed, so an
 * outdated pointer is safe to follow. */
enum { RDP_SLOT_BITS = 8 };
extern _Atomic(rdp_record *) rdp_record_slots[1 << RDP_SLOT_BITS];

static inline _Atomic(rdp_record *) *rdp_record_slot(MPI_Comm comm)
{
    uint64_t hash = (uint64_t)(uintptr_t)comm * UINT64_C(0x9e3779b97f4a7c15);
    return &rdp_record_slots[hash >> (64 - RDP_SLOT_BITS)];
}

static inline rdp_record *rdp_record_recall(MPI_Comm comm)
{
    rdp_record *record = atomic_load_explicit(rdp_record_slot(comm), memory_order_acquire);
    return record && record->comm == comm && comm != MPI_COMM_NULL ? record : NULL;
}

/* Local. *found is NULL if the call must go to the MPI uncounted. Returns an MPI code: a failure
 * has been through an error handler. */
int rdp_record_find(MPI_Comm comm, rdp_record **found);

/* Between these two, the calling thread finds no record for comm. The program's attribute callbacks
 * may reduce on a communicator whose attributes are half gone, and one set then is never deleted.
 */
typedef struct rdp_ending {
    MPI_Comm comm;
    struct rdp_ending *outer;
} rdp_ending;
void rdp_ending_begin(rdp_ending *ending, MPI_Comm comm);
void rdp_ending_finish(const rdp_ending *ending);

/* Just before the call that ends MPI. No record is found once MPI_COMM_SELF's callbacks have run:
 * a reduction in one of those may match another rank's ordinary call. */
void rdp_communicators_close_soon(void);

/* After that call. Records are found again if MPI starts again. */
void rdp_communicators_forget(void);

#endif
