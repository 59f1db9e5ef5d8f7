/* The core's side of the Fortran names. mpi_f08's handles hold the same integers as mpif.h's, and
 * its ierror is NULL where it is left out. */
#include "preload/entries.h"
#include "preload/route.h"

#ifdef OPEN_MPI
/* Fortran's MPI_IN_PLACE and MPI_BOTTOM are common blocks, which the program may define too. The
 * bindings see the global one if there was one when they were loaded, or else their loader's. */
typedef struct sentinel {
    _Atomic(void *) global, local;
} sentinel;
static sentinel in_place, bottom;

static void find_sentinel(sentinel *found, const char *const names[4], void *scope)
{
    for (int i = 0; i < 4 && !found->global; i++) {
        found->local = rdp_look_up(scope, names[i]);
        found->global = rdp_look_up(RTLD_DEFAULT, names[i]);
    }
}

static void find_sentinels(void *scope)
{
#define MANGLINGS(lower, upper) ((const char *const[]){lower "_", lower "__", lower, upper})
    find_sentinel(&in_place, MANGLINGS("mpi_fortran_in_place", "MPI_FORTRAN_IN_PLACE"), scope);
    find_sentinel(&bottom, MANGLINGS("mpi_fortran_bottom", "MPI_FORTRAN_BOTTOM"), scope);
}

static bool is(const sentinel *candidates, const void *buffer)
{
    return buffer && (buffer == candidates->global || buffer == candidates->local);
}

static void steer(rdp_collective collective, const void *send, void *recv, const MPI_Fint *count,
                  const MPI_Fint *type, const MPI_Fint *op, int root, const MPI_Fint *comm,
                  MPI_Fint *ierror)
{
    send = is(&in_place, send) ? MPI_IN_PLACE : is(&bottom, send) ? MPI_BOTTOM : send;
    recv = is(&bottom, recv) ? MPI_BOTTOM : recv;
    int result = rdp_steer((rdp_call){collective, root, send, recv, *count, PMPI_Type_f2c(*type),
                                      NULL, PMPI_Comm_f2c(*comm)},
                           PMPI_Op_f2c(*op), false);
    if (ierror)
        *ierror = result;
}

static void reduce(const void *send, void *recv, const MPI_Fint *count, const MPI_Fint *type,
                   const MPI_Fint *op, const MPI_Fint *root, const MPI_Fint *comm, MPI_Fint *ierror)
{
    steer(RDP_REDUCE, send, recv, count, type, op, *root, comm, ierror);
}

static void allreduce(const void *send, void *recv, const MPI_Fint *count, const MPI_Fint *type,
                      const MPI_Fint *op, const MPI_Fint *comm, MPI_Fint *ierror)
{
    steer(RDP_ALLREDUCE, send, recv, count, type, op, 0, comm, ierror);
}

static void scatter(const void *send, void *recv, const MPI_Fint *count, const MPI_Fint *type,
                    const MPI_Fint *op, const MPI_Fint *comm, MPI_Fint *ierror)
{
    steer(RDP_REDUCE_SCATTER_BLOCK, send, recv, count, type, op, 0, comm, ierror);
}
#endif

static void end_communicator(rdp_entry entry, MPI_Fint *comm, MPI_Fint *ierror)
{
    rdp_ending ending;
    rdp_ending_begin(&ending, MPI_Comm_f2c(*comm));
    ((void (*)(MPI_Fint *, MPI_Fint *))rdp_next[entry])(comm, ierror);
    rdp_ending_finish(&ending);
}

static void finalize(rdp_entry entry, MPI_Fint *ierror)
{
    rdp_before_finalize();
    ((void (*)(MPI_Fint *))rdp_next[entry])(ierror);
    rdp_after_finalize();
}

#define DEFINE_ENDINGS(binding, prefix)                                                            \
    static void binding##_free(MPI_Fint *comm, MPI_Fint *ierror)                                   \
    {                                                                                              \
        end_communicator(prefix##_FREE, comm, ierror);                                             \
    }                                                                                              \
    static void binding##_disconnect(MPI_Fint *comm, MPI_Fint *ierror)                             \
    {                                                                                              \
        end_communicator(prefix##_DISCONNECT, comm, ierror);                                       \
    }                                                                                              \
    static void binding##_finalize(MPI_Fint *ierror)                                               \
    {                                                                                              \
        finalize(prefix##_FINALIZE, ierror);                                                       \
    }

DEFINE_ENDINGS(fortran, RDP_FORTRAN)
DEFINE_ENDINGS(f08, RDP_F08)

rdp_function *rdp_fortran_entry(rdp_entry entry, void *scope)
{
    static rdp_function *const entries[RDP_ENTRY_COUNT] = {
#ifdef OPEN_MPI
        [RDP_FORTRAN_REDUCE] = (rdp_function *)reduce,
        [RDP_FORTRAN_ALLREDUCE] = (rdp_function *)allreduce,
        [RDP_FORTRAN_SCATTER] = (rdp_function *)scatter,
#endif
        [RDP_FORTRAN_FREE] = (rdp_function *)fortran_free,
        [RDP_FORTRAN_DISCONNECT] = (rdp_function *)fortran_disconnect,
        [RDP_FORTRAN_FINALIZE] = (rdp_function *)fortran_finalize,
        [RDP_F08_FREE] = (rdp_function *)f08_free,
        [RDP_F08_DISCONNECT] = (rdp_function *)f08_disconnect,
        [RDP_F08_FINALIZE] = (rdp_function *)f08_finalize,
    };
#ifdef OPEN_MPI
    find_sentinels(scope);
#else
    (void)scope;
#endif
    return entries[entry];
}
