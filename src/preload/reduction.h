/* One reduction of the program's, and the parameter lists that it may arrive in. */
#ifndef RDP_REDUCTION_H
#define RDP_REDUCTION_H

#include "coll/engine/call.h"
#include "preload/names.h"

typedef enum rdp_mode { RDP_BLOCKING, RDP_NONBLOCKING, RDP_PERSISTENT, RDP_MODE_COUNT } rdp_mode;

typedef struct rdp_reduction {
    rdp_collective collective;
    int root; /* 0 where there is none */
    const void *send;
    void *recv;
    MPI_Count count; /* in an uneven scatter, 0 until rdp_find_longest */
    MPI_Datatype type;
    MPI_Op op;
    MPI_Comm comm;
    /* The MPI's own function of the name that the program called. */
    int (*pass)(const struct rdp_reduction *call);
    rdp_mode mode;
    bool counts_are_large;
    const void *counts; /* NULL but in an uneven scatter */
    MPI_Request *request;
} rdp_reduction;

typedef int rdp_count_INT;
typedef MPI_Count rdp_count_LARGE;

/* For each list: its declaration, its arguments with a prefix, and its own fields of a reduction.
 */
#define RDP_LIST_ROOTLESS(width)                                                                   \
    const void *send, void *recv, rdp_count_##width count, MPI_Datatype type, MPI_Op op,           \
        MPI_Comm comm
#define RDP_PASS_ROOTLESS(width, of)                                                               \
    of send, of recv, (rdp_count_##width)of count, of type, of op, of comm
#define RDP_FIELDS_ROOTLESS .count = count

#define RDP_LIST_ROOTED(width)                                                                     \
    const void *send, void *recv, rdp_count_##width count, MPI_Datatype type, MPI_Op op, int root, \
        MPI_Comm comm
#define RDP_PASS_ROOTED(width, of)                                                                 \
    of send, of recv, (rdp_count_##width)of count, of type, of op, of root, of comm
#define RDP_FIELDS_ROOTED .count = count, .root = root

#define RDP_LIST_UNEVEN(width)                                                                     \
    const void *send, void *recv, const rdp_count_##width counts[], MPI_Datatype type, MPI_Op op,  \
        MPI_Comm comm
#define RDP_PASS_UNEVEN(width, of) of send, of recv, of counts, of type, of op, of comm
#define RDP_FIELDS_UNEVEN .counts = counts, .counts_are_large = sizeof *counts > sizeof(int)

/* What each mode adds to those. */
#define RDP_LIST_BLOCKING
#define RDP_PASS_BLOCKING(of)
#define RDP_FIELDS_BLOCKING .mode = RDP_BLOCKING
#define RDP_LIST_NONBLOCKING , MPI_Request *request
#define RDP_PASS_NONBLOCKING(of) , of request
#define RDP_FIELDS_NONBLOCKING .mode = RDP_NONBLOCKING, .request = request
#define RDP_LIST_PERSISTENT , MPI_Info info, MPI_Request *request
#define RDP_PASS_PERSISTENT(of) , of info, of request
#define RDP_FIELDS_PERSISTENT .mode = RDP_PERSISTENT, .request = request

#define RDP_PARAMETERS(list, width, mode) RDP_LIST_##list(width) RDP_LIST_##mode
#define RDP_ARGUMENTS(list, width, mode, of) RDP_PASS_##list(width, of) RDP_PASS_##mode(of)

/* MPICH's null handles are not 0, and Open MPI's f2c functions give 0 for a bad one. */
#define RDP_IS_NULL(handle, null) (!(handle) || (handle) == (null))

static inline const char *rdp_function_name(rdp_mode mode, rdp_collective collective)
{
#define RDP_NAME_OF(name, list, width, collective, mode) [RDP_##mode][collective] = "MPI_" #name,
    static const char *const names[RDP_MODE_COUNT][RDP_COLLECTIVE_COUNT] = {
        RDP_TAKEN_WITH(RDP_NAME_OF, , INT) RDP_COUNTED_WITH(RDP_NAME_OF, , INT)
            RDP_PERSISTENT_WITH(RDP_NAME_OF, , INT)};
    return names[mode][collective];
}

static inline MPI_Count rdp_count_for(const rdp_reduction *call, int rank)
{
    if (!call->counts)
        return call->count;
    return call->counts_are_large ? ((const MPI_Count *)call->counts)[rank]
                                  : ((const int *)call->counts)[rank];
}

/* Gives an uneven scatter the longest of its counts, or a negative one. */
static inline void rdp_find_longest(rdp_reduction *call, int ranks)
{
    for (int rank = 0; call->counts && rank < ranks && call->count >= 0; rank++) {
        MPI_Count count = rdp_count_for(call, rank);
        call->count = count < 0 || count > call->count ? count : call->count;
    }
}

/* The elements of a rank's input, or SIZE_MAX if there are more. */
static inline size_t rdp_inputs_of(const rdp_reduction *call, int ranks)
{
    size_t sum = 0;
    if (!rdp_scatters(call->collective))
        return (size_t)call->count;
    if (!call->counts)
        return __builtin_mul_overflow(call->count, ranks, &sum) ? SIZE_MAX : sum;
    for (int rank = 0; rank < ranks; rank++)
        if (__builtin_add_overflow(sum, rdp_count_for(call, rank), &sum))
            return SIZE_MAX;
    return sum;
}

static inline size_t rdp_results_of(const rdp_reduction *call, int rank)
{
    bool has_none = call->collective == RDP_REDUCE ? call->root != rank
                                                   : call->collective == RDP_EXSCAN && rank == 0;
    return has_none ? 0 : (size_t)rdp_count_for(call, rank);
}

static inline int rdp_raise_on(MPI_Comm comm, int code)
{
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

#endif
