/* The program's ops and datatypes. MPI lets it free one that a reduction is still using, so such a
 * free waits for the reduction's end. */
#ifndef RDP_IN_USE_H
#define RDP_IN_USE_H

#include "core/list.h"

#include <mpi.h>

typedef struct rdp_hold {
    MPI_Op op;
    MPI_Datatype type; /* MPI_DATATYPE_NULL for a predefined one */
    bool is_redops;    /* libredop made the op, so it is elementwise and only reads its input */
    int op_frees, type_frees;
    rdp_link link;
} rdp_hold;

/* op is not a built-in one. *hold stays where it is until its end. */
void rdp_hold_begin(rdp_hold *hold, MPI_Op op, MPI_Datatype type);
void rdp_hold_end(rdp_hold *hold);

int rdp_free_op(MPI_Op *op, int (*next)(MPI_Op *));
int rdp_free_type(MPI_Datatype *type, int (*next)(MPI_Datatype *));

/* libredop has made this op. */
void rdp_note_op(const MPI_Op *op);

/* Once MPI has ended. */
void rdp_forget_ops(void);

#endif
