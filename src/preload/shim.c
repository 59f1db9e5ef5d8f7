/* The names that the program calls. Each finds its function at its first call, and is a jump from
 * then on. Nothing runs in a process that calls none of them. */
#include "preload/loader.h"

#include <stdatomic.h>
#include <stdint.h>

/* One MPI's handles are ints and another's are pointers. Either takes one register or stack slot,
 * so a whole word carries both unchanged, as it does Fortran's references. */
typedef uintptr_t word;

enum { NO_MPI = 1 };

/* Fortran's subroutines leave the result unset, and their callers ignore it. */
#define FORWARD(name, entry, parameters, arguments)                                                \
    static _Atomic(rdp_function *) name##_target;                                                  \
    static __attribute__((cold, noinline)) int name##_first parameters                             \
    {                                                                                              \
        rdp_function *target = rdp_resolve(#name, entry, last_caller);                             \
        name##_target = target;                                                                    \
        return target ? ((int(*) parameters)target)arguments : NO_MPI;                             \
    }                                                                                              \
    __attribute__((visibility("default"))) int name parameters                                     \
    {                                                                                              \
        rdp_function *target = atomic_load_explicit(&name##_target, memory_order_acquire);         \
        if (target)                                                                                \
            return ((int(*) parameters)target)arguments;                                           \
        last_caller = __builtin_return_address(0);                                                 \
        return name##_first arguments;                                                             \
    }

/* A hint of where to look first, kept out of the arguments so that later calls stay plain jumps. */
static _Atomic(const void *) last_caller;

#define FORWARD_0(name, entry) FORWARD(name, entry, (void), ())
#define FORWARD_1(name, entry) FORWARD(name, entry, (word a), (a))
#define FORWARD_2(name, entry) FORWARD(name, entry, (word a, word b), (a, b))
#define FORWARD_6(name, entry, count)                                                              \
    FORWARD(name, entry, (word a, word b, count c, word d, word e, word f), (a, b, c, d, e, f))
#define FORWARD_7(name, entry, count)                                                              \
    FORWARD(name, entry, (word a, word b, count c, word d, word e, word f, word g),                \
            (a, b, c, d, e, f, g))
#define FORWARD_8(name, entry, count)                                                              \
    FORWARD(name, entry, (word a, word b, count c, word d, word e, word f, word g, word h),        \
            (a, b, c, d, e, f, g, h))

/* What Fortran compilers make of a name. */
#define MANGLINGS(forward, lower, upper, ...)                                                      \
    forward(lower, __VA_ARGS__) forward(lower##_, __VA_ARGS__) forward(lower##__, __VA_ARGS__)     \
        forward(upper, __VA_ARGS__)

/* clang-format off */
FORWARD_7(MPI_Reduce, RDP_C_REDUCE, int)
FORWARD_6(MPI_Allreduce, RDP_C_ALLREDUCE, int)
FORWARD_6(MPI_Reduce_scatter_block, RDP_C_SCATTER, int)
FORWARD_1(MPI_Comm_free, RDP_C_FREE)
FORWARD_1(MPI_Comm_disconnect, RDP_C_DISCONNECT)
FORWARD_0(MPI_Finalize, RDP_C_FINALIZE)

#ifdef WITH_LARGE_COUNTS
FORWARD_7(MPI_Reduce_c, RDP_C_LARGE_REDUCE, int64_t)
FORWARD_6(MPI_Allreduce_c, RDP_C_LARGE_ALLREDUCE, int64_t)
FORWARD_6(MPI_Reduce_scatter_block_c, RDP_C_LARGE_SCATTER, int64_t)
#endif

MANGLINGS(FORWARD_2, mpi_comm_free, MPI_COMM_FREE, RDP_FORTRAN_FREE)
MANGLINGS(FORWARD_2, mpi_comm_free_f08, MPI_COMM_FREE_F08, RDP_F08_FREE)
MANGLINGS(FORWARD_2, mpi_comm_disconnect, MPI_COMM_DISCONNECT, RDP_FORTRAN_DISCONNECT)
MANGLINGS(FORWARD_2, mpi_comm_disconnect_f08, MPI_COMM_DISCONNECT_F08, RDP_F08_DISCONNECT)
MANGLINGS(FORWARD_1, mpi_finalize, MPI_FINALIZE, RDP_FORTRAN_FINALIZE)
MANGLINGS(FORWARD_1, mpi_finalize_f08, MPI_FINALIZE_F08, RDP_F08_FINALIZE)

/* Open MPI's Fortran bindings go straight to PMPI. MPICH's reductions come by the C names. */
#ifdef WITH_FORTRAN_REDUCTIONS
#define REDUCTION(forward, lower, upper, mixed, entry)                                             \
    MANGLINGS(forward, lower, upper, entry, word)                                                  \
    MANGLINGS(forward, lower##_f08, upper##_F08, entry, word)                                      \
    forward(mixed##_f, entry, word)                                                                \
    forward(mixed##_f08, entry, word)

REDUCTION(FORWARD_8, mpi_reduce, MPI_REDUCE, MPI_Reduce, RDP_FORTRAN_REDUCE)
REDUCTION(FORWARD_7, mpi_allreduce, MPI_ALLREDUCE, MPI_Allreduce, RDP_FORTRAN_ALLREDUCE)
REDUCTION(FORWARD_7, mpi_reduce_scatter_block, MPI_REDUCE_SCATTER_BLOCK, MPI_Reduce_scatter_block,
          RDP_FORTRAN_SCATTER)
#endif
/* clang-format on */
