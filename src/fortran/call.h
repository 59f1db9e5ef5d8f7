/* A reduction's arguments as they come from Fortran, and whether its arrays suit them. */
#ifndef RDP_FORTRAN_CALL_H
#define RDP_FORTRAN_CALL_H

#include "section.h"

#include <redop.h>
#include <stdint.h>

/* As in redop_base.f90. */
enum {
    RDP_REDUCE,
    RDP_ALLREDUCE,
    RDP_REDUCE_SCATTER_BLOCK,
    RDP_REDUCE_LOCAL,
    RDP_SCAN,
    RDP_EXSCAN,
    RDP_REDUCE_SCATTER,
    RDP_IREDUCE,
    RDP_IALLREDUCE,
    RDP_REDUCE_INIT,
    RDP_ALLREDUCE_INIT
};

typedef struct rdp_fortran_call {
    int kind;
    const char *name;
    MPI_Count count;
    const MPI_Count *counts; /* of an uneven scatter */
    MPI_Datatype type;
    redop_op *op;
    int root;
    MPI_Comm comm;
    bool is_sound; /* otherwise the C function refuses it, and MPI must not be asked about it */
} rdp_fortran_call;

rdp_fortran_call rdp_fortran_call_of(int kind, int64_t count, MPI_Fint type, redop_op *op, int root,
                                     MPI_Fint comm);

/* Makes the C call. request is for the kinds that give one. */
int rdp_fortran_run(const rdp_fortran_call *call, const void *send, void *recv,
                    redop_request **request);

/* Returns a refusal made here, after giving the C function a count that it refuses too: that is how
 * the other ranks hear of it. */
int rdp_fortran_share_refusal(rdp_fortran_call call, int status);

/* Which buffers this rank uses in a call with a root. */
typedef struct rdp_fortran_role {
    bool sends, receives;
} rdp_fortran_role;

int rdp_fortran_role_at_root(const rdp_fortran_call *call, rdp_fortran_role *role);

/* The error for an MPI call that could not describe the communicator. Nothing for MPI_SUCCESS. */
int rdp_fortran_check_comm(const rdp_fortran_call *call, int mpi_code);

/* Where count elements of the call's datatype lie in an array. */
typedef struct rdp_fortran_reach {
    MPI_Count count, extent, first, true_extent;
    size_t bytes; /* that the array must have */
} rdp_fortran_reach;

int rdp_fortran_measure(const rdp_fortran_call *call, const char *name, MPI_Count count,
                        rdp_fortran_reach *reach);

int rdp_fortran_check_length(const char *caller, const char *name, const CFI_cdesc_t *array,
                             const rdp_fortran_reach *reach);

/* Whether the array is MPI_IN_PLACE or MPI_BOTTOM, of either module, and if so C's. */
bool rdp_fortran_is_sentinel(const CFI_cdesc_t *array, void **in_c);

#endif
