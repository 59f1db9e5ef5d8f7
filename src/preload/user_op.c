#include "preload/user_op.h"
#include "preload/buffers.h"
#include "preload/whole.h"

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
    rdp_method_of_bytes(&method, keep_if_equal, NULL, true, sizeof *ballot);
    rdp_reduction call = {.collective = RDP_ALLREDUCE,
                          .send = MPI_IN_PLACE,
                          .recv = ballot,
                          .count = BALLOT_WORDS,
                          .type = MPI_UINT64_T,
                          .comm = record->comm};
    int code = rdp_engine_run(record->context, &call, &method);
    return code || ballot[INPUT_BYTES] ? code : rdp_raise_on(record->comm, MPI_ERR_TRUNCATE);
}

/* The engine's runs are far shorter than INT_MAX. */
static int combine_run(const void *in, void *inout, size_t count, MPI_Datatype type, void *op)
{
    return RDP_MPI(PMPI_Reduce_local, in, inout, (int)count, type, *(const MPI_Op *)op);
}

/* Takes the call if every rank has an op of redop's, and the same layout. */
static int try_by_elements(const rdp_record *record, const rdp_reduction *call,
                           const rdp_user_op *op, size_t bytes, bool *taken)
{
    MPI_Op handle = call->op;
    rdp_method method;
    uint64_t ballot[BALLOT_WORDS] = {[INPUT_BYTES] = bytes};
    if (op->is_redops && op->layout->size <= RDP_LARGEST_ELEMENT) {
        rdp_method_of_type(&method, combine_run, &handle, op->commutes, call->type);
        if (rdp_engine_takes(record->context, call, &method)) {
            ballot[ELEMENT_SIZE] = method.element.size;
            ballot[COUNT] = (uint64_t)call->count;
            ballot[LAYOUT] = op->map ? op->map->hash : 1;
        }
    }
    int code = vote(record, ballot);
    *taken = ballot[ELEMENT_SIZE] && ballot[COUNT] && ballot[LAYOUT];
    if (code || !*taken)
        return code;
    return rdp_run_on_host(record, call, op->layout, false, rdp_run_method, &method);
}

/* The MPIs cut a scatter's buffer in ways of their own, and a function may rely on any of them. */
static bool fits_whole(const rdp_reduction *call, size_t bytes)
{
    return bytes <= RDP_LARGEST_ELEMENT && call->collective != RDP_REDUCE_SCATTER_BLOCK;
}

static int try_either_way(const rdp_record *record, const rdp_reduction *call,
                          const rdp_user_op *op, size_t bytes, bool *taken)
{
    int code = bytes > BALLOT_BYTES ? try_by_elements(record, call, op, bytes, taken) : MPI_SUCCESS;
    if (code || *taken || !fits_whole(call, bytes))
        return code;
    *taken = true;
    return rdp_run_whole(record, call, op);
}

int rdp_try_user_op(const rdp_record *record, const rdp_reduction *call, const rdp_pairing *plan,
                    bool is_redops, size_t bytes, bool *taken)
{
    *taken = false;
    if (bytes <= BALLOT_BYTES && !fits_whole(call, bytes))
        return MPI_SUCCESS;
    int commutes = 0, code = PMPI_Op_commutative(call->op, &commutes);
    if (!code && !plan->predefined)
        code = check_committed(call->type, call->comm);
    if (code)
        return code;

    const rdp_typemap *map = NULL;
    bool may_run =
        fits_whole(call, bytes) || (is_redops && plan->layout.size <= RDP_LARGEST_ELEMENT);
    bool plainly_packed = plan->predefined && rdp_layout_is_dense(&plan->layout);
    if (may_run && !plainly_packed && rdp_typemap_hold(call->type, &map))
        return rdp_raise_on(call->comm, MPI_ERR_NO_MEM);
    rdp_user_op op = {commutes, is_redops, &plan->layout, map && map->hash ? map : NULL};
    code = try_either_way(record, call, &op, bytes, taken);
    rdp_typemap_release(map);
    return code;
}
