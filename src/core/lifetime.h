/* An op's way from creation through redop_free to its release, once MPI has let go of it. */
#ifndef RDP_LIFETIME_H
#define RDP_LIFETIME_H

#include "core/op.h"

/* Takes charge of a new op, and releases freed ops that have died since the last look. */
void rdp_lifetime_begin(redop_op *op);

/* Adds an owner, which ends its use with redop_free as the first does. */
static inline void rdp_lifetime_hold(redop_op *op)
{
    atomic_fetch_add_explicit(&op->holds, 1, memory_order_relaxed);
}

/* Looks at every freed op, whatever it costs, and releases the dead. */
void rdp_lifetime_sweep_all(void);

#endif
