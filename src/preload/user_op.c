#include "preload/user_op.h"
#include "core/reduce_local.h"
#include "preload/buffers.h"
#include "preload/request.h"

/* Above this, sharing out the elements gains more than asking the other ranks costs. */
enum { BALLOT_BYTES = 16 << 10 };

/* Only a communication call can tell. MPICH 5 returns success once the program's error handler has
 * run, but then it has not filled in the status. */
static int check_committed(MPI_Datatype type, MPI_Comm comm)
{
    char unused;
    MPI_Status status = {.MPI_SOURCE = 0};
    int code = PMPI_Recv(&unused, 1, type, MPI_PROC_NULL, 0, comm, &status);
    return code == MPI_SUCCESS && status.MPI_SOURCE != MPI_PROC_NULL ? MPI_ERR_TYPE : code;
}

/* A vote leaves 0 in each word on which the ranks differ. All but the first are 0 from a rank whose
 * buffer cannot be cut up. */
enum { INPUT_BYTES, ELEMENT_SIZE, COUNT, LAYOUT, BALLOT_WORDS };

static int keep_if_equal(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type, (void)data;
    const uint64_t *theirs = in;
    uint64_t *ours = inout;
    for (size_t i = 0; i < count; i++)
        ours[i] = ours[i] == theirs[i] ? ours[i] : 0;
    return 0;
}

static int vote(const rdp_record *record, uint64_t ballot[BALLOT_WORDS])
{
    rdp_method method;
    rdp_method_of_function(&method, keep_if_equal, NULL, true, MPI_UINT64_T);
    rdp_reduction call = {.collective = RDP_ALLREDUCE,
                          .send = MPI_IN_PLACE,
                          .recv = ballot,
                          .count = BALLOT_WORDS,
                          .type = MPI_UINT64_T,
                          .comm = record->comm};
    int code = rdp_engine_run(record->team, &call, &method);
    return code || ballot[INPUT_BYTES] ? code : rdp_raise_on(record->comm, MPI_ERR_TRUNCATE);
}

/* The engine's runs are far shorter than INT_MAX. */
static int combine_run(const void *in, void *inout, size_t count, MPI_Datatype type, void *op)
{
    return rdp_mpi_reduce_local(in, inout, (int)count, type, *(const MPI_Op *)op);
}

/* Takes the call if every rank has an op of redop's, and the same layout. */
static int try_by_elements(const rdp_record *record, const rdp_reduction *call,
                           const rdp_layout *layout, bool is_redops, bool commutes, size_t bytes,
                           bool *taken)
{
    MPI_Op handle = call->op;
    rdp_method method = {.element.size = 0};
    uint64_t ballot[BALLOT_WORDS] = {[INPUT_BYTES] = bytes};
    if (is_redops && (size_t)layout->size <= RDP_MAX_FAST_ELEMENT)
        rdp_method_of_function(&method, combine_run, &handle, commutes, call->type);
    if (rdp_engine_takes(record->team, call, &method)) {
        const rdp_typemap *map = method.element.map;
        ballot[ELEMENT_SIZE] = method.element.size;
        ballot[COUNT] = (uint64_t)call->count;
        ballot[LAYOUT] = map ? map->hash : method.element.layout ? method.element.layout : 1;
    }
    int code = vote(record, ballot);
    *taken = ballot[ELEMENT_SIZE] && ballot[COUNT] && ballot[LAYOUT];
    if (!code && *taken)
        code = rdp_run_on_host(record, call, layout, &method);
    rdp_method_release(&method);
    return code;
}

static int try_whole(const rdp_record *record, const rdp_reduction *call,
                     const rdp_pairing *pairing, bool commutes, bool *taken)
{
    rdp_method method;
    int code = rdp_method_of_user_op(&method, call->op, commutes, call->type);
    if (code)
        return rdp_raise_on(call->comm, code);
    *taken = rdp_engine_takes(record->team, call, &method);
    if (*taken)
        code = call->mode == RDP_BLOCKING ? rdp_run_on_host(record, call, &pairing->layout, &method)
                                          : rdp_start_request(record, call, pairing, &method);
    rdp_method_release(&method);
    return code;
}

int rdp_try_user_op(const rdp_record *record, const rdp_reduction *call, const rdp_pairing *pairing,
                    bool is_redops, size_t bytes, bool *taken)
{
    /* The MPIs cut a scatter's buffer in ways of their own, and a function may rely on any. */
    bool fits_whole = bytes <= RDP_MAX_FAST_ELEMENT && !rdp_scatters(call->collective);
    bool votes = bytes > BALLOT_BYTES && call->mode == RDP_BLOCKING;
    *taken = false;
    if (!votes && !fits_whole)
        return MPI_SUCCESS;
    int commutes = 0, code = PMPI_Op_commutative(call->op, &commutes);
    if (!code && !pairing->predefined)
        code = check_committed(call->type, call->comm);
    if (!code && votes)
        code = try_by_elements(record, call, &pairing->layout, is_redops, commutes, bytes, taken);
    return code || *taken || !fits_whole ? code : try_whole(record, call, pairing, commutes, taken);
}
