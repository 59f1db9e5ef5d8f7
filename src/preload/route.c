#include "preload/route.h"
#include "coll/arguments.h"
#include "coll/dispatch.h"

#include <stdio.h>
#include <stdlib.h>

/* No address space is this large. */
#define MAX_INPUT_BYTES ((uint64_t)1 << 57)

typedef struct choice {
    rdp_path path;
    int failure; /* an MPI code, which has been through the error handler */
    rdp_plan *plan;
    size_t input_bytes;
} choice;

static int raise_error(MPI_Comm comm, int code)
{
    PMPI_Comm_call_errhandler(comm, code);
    return code;
}

/* Credits a call that redop could have taken. True if the communicator has its context now. */
static bool earn(rdp_record *record, uint64_t bytes)
{
    record->credit += RDP_CREDIT_PER_CALL + bytes;
    if (record->credit >= RDP_CREDIT_NEEDED)
        rdp_promote(record);
    return record->context != NULL;
}

/* Looks only at what MPI requires to be the same on all ranks, and so not at the buffers. */
static choice choose(const rdp_call *call, MPI_Op op, rdp_record *record)
{
    if (!record || record->refused)
        return (choice){.path = RDP_PATH_COMMUNICATOR};
    choice made = {.path = RDP_PATH_ARGUMENTS};
    if (call->count <= 0)
        return made;
    if (rdp_count_small_call(record, call->count))
        return (choice){.path = RDP_PATH_YOUNG};
    made.plan = rdp_plan_recall(&record->plans, op, call->type);
    if (!made.plan)
        made.failure = rdp_plan_make(&record->plans, op, call->type, call->comm, &made.plan);
    size_t size = made.plan->element.size;
    size_t blocks = call->collective == RDP_REDUCE_SCATTER_BLOCK ? (size_t)record->size : 1;
    if (made.failure || size == 0 || call->root < 0 || call->root >= record->size ||
        __builtin_mul_overflow(call->count, size * blocks, &made.input_bytes) ||
        made.input_bytes > MAX_INPUT_BYTES)
        return made;
    if (!record->context && !earn(record, made.input_bytes))
        made.path = record->refused ? RDP_PATH_COMMUNICATOR : RDP_PATH_YOUNG;
    else if (rdp_has_fast_path(record->context, call, &made.plan->element))
        made.path = RDP_PATH_FAST;
    return made;
}

/* MPI forbids send == recv, but the MPIs let some such calls pass, and programs rely on that. A
 * trial on a communicator of one rank tells, without this rank leaving the others' path. */
static bool mpi_allows_alias(rdp_collective collective, MPI_Count count)
{
#ifdef OPEN_MPI
    /* Its allreduce would raise the trial's error on the world, but checks when its reduce does. */
    if (collective == RDP_ALLREDUCE && count == 1)
        return true;
    if (collective == RDP_ALLREDUCE)
        collective = RDP_REDUCE;
#endif
    (void)count;
    enum { UNKNOWN, ALLOWED, REFUSED };
    static atomic_int verdicts[RDP_REDUCE_SCATTER_BLOCK + 1];
    if (verdicts[collective] == UNKNOWN) {
        MPI_Comm alone = rdp_split(MPI_COMM_SELF, 0);
        if (alone == MPI_COMM_NULL)
            return true;
        int data = 0;
        rdp_call trial = {collective, 0, &data, &data, 1, MPI_INT, NULL, alone};
        PMPI_Comm_set_errhandler(alone, MPI_ERRORS_RETURN);
        verdicts[collective] = rdp_pass(&trial, MPI_SUM, false) == MPI_SUCCESS ? ALLOWED : REFUSED;
        PMPI_Comm_free(&alone);
    }
    return verdicts[collective] == ALLOWED;
}

static bool is_buffer(const void *buffer)
{
    return buffer && buffer != MPI_IN_PLACE;
}

/* A rank that has bad buffers goes to the MPI alone, which refuses them before it communicates. */
static bool has_usable_buffers(const rdp_call *call, bool has_result)
{
    if (!has_result)
        return is_buffer(call->send);
    return is_buffer(call->recv) && call->send &&
           (call->send != call->recv || mpi_allows_alias(call->collective, call->count));
}

static bool buffers_overlap(const rdp_call *call, const choice *made)
{
    uintptr_t send = (uintptr_t)call->send, recv = (uintptr_t)call->recv;
    return call->send != MPI_IN_PLACE &&
           (recv - send < made->input_bytes ||
            send - recv < (size_t)call->count * made->plan->element.size);
}

static int run(rdp_call *call, rdp_context *context, const choice *made, bool has_result)
{
    rdp_plan *plan = made->plan;
    if (!plan->builtin) {
        int commutes = 0;
        PMPI_Op_commutative(plan->key, &commutes);
        plan->op.commutes = commutes;
    }
    call->op = &plan->op;
    char *copy = NULL;
    if (has_result && buffers_overlap(call, made)) {
        copy = malloc(made->input_bytes);
        if (!copy)
            return raise_error(call->comm, MPI_ERR_NO_MEM);
        rdp_margins absent = plan->element.margins;
        memcpy(copy + absent.before, (const char *)call->send + absent.before,
               made->input_bytes - absent.before - absent.after);
        call->send = copy;
    }
    int status = rdp_run_fast_path(context, call, &plan->element);
    if (copy)
        free(copy);
    if (!status)
        return MPI_SUCCESS;
    fprintf(stderr, "redop-preload: %s\n", redop_last_error());
    return raise_error(call->comm, status == REDOP_ERR_NO_MEMORY ? MPI_ERR_NO_MEM : MPI_ERR_OTHER);
}

int rdp_steer_fully(rdp_call *call, MPI_Op op, bool large, rdp_record *record)
{
    int result = record ? MPI_SUCCESS : rdp_record_find(call->comm, &record);
    choice made = choose(call, op, record);
    bool has_result = false;
    if (made.path == RDP_PATH_FAST) {
        has_result = rdp_call_has_result(call, record->context->rank, false);
        if (!has_usable_buffers(call, has_result))
            made.path = RDP_PATH_ARGUMENTS;
    }
    if (result == MPI_SUCCESS)
        result = made.failure;
    if (result == MPI_SUCCESS)
        result = made.path == RDP_PATH_FAST ? run(call, record->context, &made, has_result)
                                            : rdp_pass(call, op, large);
    if (rdp_reporting)
        rdp_report_count(call, made.path, result);
    return result;
}
