/* Ops that the program has freed and MPI may still call, and the proofs that one is dead.
 *
 * MPI has no call that tells. But Open MPI, MPICH and their derivatives give an op's Fortran index
 * to a new op only once the old one is dead, and Open MPI's MPI_Op_f2c shows whether an index is
 * taken. On any other MPI an op stays here until MPI_Finalize. Each function moves the ops it
 * proves dead to `dead`. */
#ifndef RDP_RETIRED_H
#define RDP_RETIRED_H

#include "core/op.h"

/* Records the index of an op's new MPI_Op, which proves the index's earlier holders dead. */
void rdp_retired_note_created(redop_op *op, rdp_link *dead);

/* Frees the op's MPI_Op, now or once no persistent request needs it. From here on another thread
 * may release the op. If MPI refuses, that is returned, and the op stays until MPI_Finalize. */
int rdp_retired_add(redop_op *op, rdp_link *dead);

/* Looks for dead ops: in constant amortised time, or thoroughly. */
void rdp_retired_sweep(bool thorough, rdp_link *dead);

/* For when MPI can call nothing any more. */
void rdp_retired_take_all(rdp_link *dead);

#endif
