/* An op's way from creation through redop_free to its release, once MPI has let go of it. */
#ifndef RDP_LIFETIME_H
#define RDP_LIFETIME_H

#include "core/op.h"

/* Takes charge of a new op, and releases freed ops that have died since the last look. */
void rdp_lifetime_begin(redop_op *op);

/* Looks at every freed op, whatever it costs, and releases the dead. */
void rdp_lifetime_sweep_all(void);

#endif
