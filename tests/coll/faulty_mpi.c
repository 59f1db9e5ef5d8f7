#include "faulty_mpi.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

mpi_function *mpi_functions[64];
int mpi_function_count;

mpi_function *mpi_function_named(const char *name)
{
    for (int i = 0; i < mpi_function_count; i++)
        if (strcmp(mpi_functions[i]->name, name) == 0)
            return mpi_functions[i];
    return NULL;
}

/* The test's calls, and the MPI's own, always work. */
static bool fails(mpi_function *function, const void *caller)
{
    Dl_info where;
    if (!dladdr(caller, &where) || !strstr(where.dli_fname, "libredop."))
        return false;
    bool chosen = ++function->calls == function->failing || function->failing == EVERY_CALL;
    function->failures += chosen;
    return chosen;
}

#define FAULTY(collective, function, parameters, ...)                                              \
    static mpi_function function##_state = {.name = #function, .is_collective = collective};       \
    static __typeof__(function) *function##_next;                                                  \
    __attribute__((constructor)) static void function##_add(void)                                  \
    {                                                                                              \
        function##_next = (__typeof__(function) *)dlsym(RTLD_NEXT, #function);                     \
        mpi_functions[mpi_function_count++] = &function##_state;                                   \
    }                                                                                              \
    int function parameters                                                                        \
    {                                                                                              \
        if (!fails(&function##_state, __builtin_return_address(0)))                                \
            return function##_next(__VA_ARGS__);                                                   \
        if (function##_state.works_even_so)                                                        \
            function##_next(__VA_ARGS__);                                                          \
        return MPI_ERR_OTHER;                                                                      \
    }
#define LOCAL(...) FAULTY(false, __VA_ARGS__)
#define COLLECTIVE(...) FAULTY(true, __VA_ARGS__)

LOCAL(MPI_Cancel, (MPI_Request * request), request)
LOCAL(MPI_Comm_create_keyval,
      (MPI_Comm_copy_attr_function * copy, MPI_Comm_delete_attr_function *end, int *key,
       void *extra),
      copy, end, key, extra)
LOCAL(MPI_Comm_get_attr, (MPI_Comm comm, int key, void *value, int *found), comm, key, value, found)
LOCAL(MPI_Comm_get_errhandler, (MPI_Comm comm, MPI_Errhandler *handler), comm, handler)
LOCAL(MPI_Comm_group, (MPI_Comm comm, MPI_Group *group), comm, group)
LOCAL(MPI_Comm_rank, (MPI_Comm comm, int *rank), comm, rank)
LOCAL(MPI_Comm_remote_size, (MPI_Comm comm, int *size), comm, size)
LOCAL(MPI_Comm_set_attr, (MPI_Comm comm, int key, void *value), comm, key, value)
LOCAL(MPI_Comm_set_errhandler, (MPI_Comm comm, MPI_Errhandler handler), comm, handler)
LOCAL(MPI_Comm_size, (MPI_Comm comm, int *size), comm, size)
LOCAL(MPI_Comm_test_inter, (MPI_Comm comm, int *inter), comm, inter)
LOCAL(MPI_Errhandler_free, (MPI_Errhandler * handler), handler)
LOCAL(MPI_Group_compare, (MPI_Group a, MPI_Group b, int *likeness), a, b, likeness)
LOCAL(MPI_Group_free, (MPI_Group * group), group)
LOCAL(MPI_Group_translate_ranks, (MPI_Group a, int count, const int from[], MPI_Group b, int to[]),
      a, count, from, b, to)
LOCAL(MPI_Irecv,
      (void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
       MPI_Request *request),
      data, count, type, peer, tag, comm, request)
LOCAL(MPI_Isend,
      (const void *data, int count, MPI_Datatype type, int peer, int tag, MPI_Comm comm,
       MPI_Request *request),
      data, count, type, peer, tag, comm, request)
LOCAL(MPI_Query_thread, (int *level), level)
LOCAL(MPI_Request_free, (MPI_Request * request), request)
LOCAL(MPI_Testall, (int count, MPI_Request requests[], int *done, MPI_Status statuses[]), count,
      requests, done, statuses)
LOCAL(MPI_Type_commit, (MPI_Datatype * type), type)
LOCAL(MPI_Type_contiguous, (int count, MPI_Datatype old, MPI_Datatype *made), count, old, made)
LOCAL(MPI_Type_get_extent_x, (MPI_Datatype type, MPI_Count *lower, MPI_Count *extent), type, lower,
      extent)
LOCAL(PMPI_Comm_call_errhandler, (MPI_Comm comm, int code), comm, code)
LOCAL(PMPI_Comm_free, (MPI_Comm * comm), comm)
LOCAL(PMPI_Op_create, (MPI_User_function * fn, int commutes, MPI_Op *op), fn, commutes, op)
LOCAL(PMPI_Request_free, (MPI_Request * request), request)
LOCAL(PMPI_Test, (MPI_Request * request, int *done, MPI_Status *status), request, done, status)
LOCAL(PMPI_Type_free, (MPI_Datatype * type), type)

COLLECTIVE(PMPI_Bcast, (void *data, int count, MPI_Datatype type, int root, MPI_Comm comm), data,
           count, type, root, comm)

#define GATHERING                                                                                  \
    const void *send, int count, MPI_Datatype type, void *recv, int each, MPI_Datatype as,         \
        MPI_Comm comm
#define GATHERED send, count, type, recv, each, as, comm
#define REDUCING const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op
#define REDUCED send, recv, count, type, op

COLLECTIVE(PMPI_Allgather, (GATHERING), GATHERED)
COLLECTIVE(PMPI_Iallgather, (GATHERING, MPI_Request *request), GATHERED, request)
COLLECTIVE(PMPI_Allreduce, (REDUCING, MPI_Comm comm), REDUCED, comm)
COLLECTIVE(PMPI_Exscan, (REDUCING, MPI_Comm comm), REDUCED, comm)
COLLECTIVE(PMPI_Scan, (REDUCING, MPI_Comm comm), REDUCED, comm)
COLLECTIVE(PMPI_Reduce_scatter_block, (REDUCING, MPI_Comm comm), REDUCED, comm)
COLLECTIVE(PMPI_Reduce, (REDUCING, int root, MPI_Comm comm), REDUCED, root, comm)
COLLECTIVE(PMPI_Iallreduce, (REDUCING, MPI_Comm comm, MPI_Request *request), REDUCED, comm, request)
COLLECTIVE(PMPI_Ireduce, (REDUCING, int root, MPI_Comm comm, MPI_Request *request), REDUCED, root,
           comm, request)
COLLECTIVE(PMPI_Reduce_scatter,
           (const void *send, void *recv, const int counts[], MPI_Datatype type, MPI_Op op,
            MPI_Comm comm),
           send, recv, counts, type, op, comm)
COLLECTIVE(PMPI_Comm_split, (MPI_Comm comm, int colour, int key, MPI_Comm *made), comm, colour, key,
           made)
#if MPI_VERSION >= 4
LOCAL(PMPI_Start, (MPI_Request * request), request)
COLLECTIVE(PMPI_Allreduce_init, (REDUCING, MPI_Comm comm, MPI_Info info, MPI_Request *request),
           REDUCED, comm, info, request)
COLLECTIVE(PMPI_Reduce_init,
           (REDUCING, int root, MPI_Comm comm, MPI_Info info, MPI_Request *request), REDUCED, root,
           comm, info, request)
#endif
