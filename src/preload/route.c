#include "preload/route.h"
#include "preload/buffers.h"
#include "preload/gpu.h"
#include "preload/in_use.h"
#include "preload/request.h"
#include "preload/times.h"
#include "preload/tracking.h"
#include "preload/user_op.h"

/* No address space is this large. */
#define MAX_INPUT_BYTES ((uint64_t)1 << 57)

typedef struct choice {
    rdp_path path;
    const rdp_pairing *pairing;
    size_t input_bytes; /* of data, without holes */
} choice;

/* Looks only at what is the same on all ranks, and so not at the buffers or the layout. */
static choice choose(rdp_reduction *call, rdp_record *record)
{
    if (!record || record->refused)
        return (choice){.path = RDP_PATH_COMMUNICATOR};
    choice made = {.path = RDP_PATH_ARGUMENTS};
    rdp_find_longest(call, record->size);
    if (call->count <= 0 || (call->mode == RDP_NONBLOCKING && !call->request))
        return made;
    if (rdp_count_small_call(record, call->count, call->op))
        return (choice){.path = RDP_PATH_YOUNG};
    made.pairing = rdp_pairing_recall(&record->pairings, call->op, call->type);
    if (!made.pairing)
        made.pairing = rdp_pairing_make(&record->pairings, call->op, call->type);
    if (made.pairing->layout.size == 0 || call->root < 0 || call->root >= record->size ||
        __builtin_mul_overflow(rdp_inputs_of(call, record->size), made.pairing->layout.size,
                               &made.input_bytes) ||
        made.input_bytes > MAX_INPUT_BYTES)
        return made;
    if (record->credit < RDP_CREDIT_NEEDED)
        record->credit += RDP_CREDIT_PER_CALL + made.input_bytes;
    made.path = record->credit >= RDP_CREDIT_NEEDED ? RDP_PATH_FAST : RDP_PATH_YOUNG;
    if (call->mode == RDP_NONBLOCKING && !rdp_engine_runs_in_mpi())
        made.path = RDP_PATH_FUNCTION;
    return made;
}

/* Makes a call that has earned redop's path, and corrects made->path if it goes to the MPI after
 * all. hold is NULL for a built-in op. */
static int take(const rdp_reduction *call, rdp_record *record, choice *made, const rdp_hold *hold)
{
    const rdp_pairing *pairing = made->pairing;
    int code = rdp_engine_is_ready(record->team) ? MPI_SUCCESS : rdp_promote(record, call->mode);
    if (code)
        return code;
    if (!rdp_engine_is_ready(record->team))
        made->path = record->refused ? RDP_PATH_COMMUNICATOR : RDP_PATH_YOUNG;
    else if ((!hold && !rdp_engine_takes(record->team, call, &pairing->method)) ||
             !rdp_buffers_are_usable(record, call, &pairing->layout))
        made->path = RDP_PATH_ARGUMENTS;
    if (made->path != RDP_PATH_FAST)
        return call->pass(call);
    if (!hold)
        return call->mode == RDP_BLOCKING
                   ? rdp_run_on_host(record, call, &pairing->layout, &pairing->method)
                   : rdp_start_request(record, call, pairing, &pairing->method);
    bool taken;
    code = rdp_try_user_op(record, call, pairing, hold->is_redops, made->input_bytes, &taken);
    if (code || taken)
        return code;
    made->path = RDP_PATH_OP;
    return call->pass(call);
}

static int follow(const rdp_reduction *call, rdp_record *record, choice *made)
{
    if (made->path != RDP_PATH_FAST)
        return call->pass(call);
    if (made->pairing->builtin)
        return take(call, record, made, NULL);
    /* From before the first wait for another rank. */
    rdp_hold hold;
    rdp_hold_begin(&hold, call->op, made->pairing->predefined ? MPI_DATATYPE_NULL : call->type);
    int code = take(call, record, made, &hold);
    rdp_hold_end(&hold);
    return code;
}

/* A team that is ready takes every such call, so this skips no choice. */
static inline int try_repeat(const rdp_reduction *call, rdp_record *record)
{
    const rdp_pairing *pairing = rdp_pairing_recall(&record->pairings, call->op, call->type);
    if (!pairing || !pairing->builtin || pairing->layout.size == 0 || call->mode != RDP_BLOCKING ||
        record->refused ||
        (!record->host_only && rdp_cuda_may_be_loaded() &&
         (rdp_is_cuda_memory(call->send) || rdp_is_cuda_memory(call->recv))))
        return RDP_NOT_A_REPEAT;
    return rdp_engine_repeat(record->team, call, &pairing->method);
}

/* Gives the path that the call took. */
static inline int choose_and_follow(rdp_reduction *call, rdp_record *record, rdp_path *path)
{
    int code = record ? MPI_SUCCESS : rdp_record_find(call->comm, &record);
    choice made = choose(call, record);
    if (code == MPI_SUCCESS)
        code = follow(call, record, &made);
    *path = made.path;
    return code;
}

static __attribute__((noinline)) int steer_and_report(rdp_reduction *call, rdp_record *record)
{
    uint64_t bytes = rdp_report_weigh(call), since = rdp_times_now();
    rdp_path path;
    int code = choose_and_follow(call, record, &path);
    bytes = code == MPI_SUCCESS ? bytes : 0;
    rdp_times_add(call->mode, call->collective, bytes, 1, rdp_times_now() - since);
    rdp_report_count(call->mode, call->collective, path, bytes);
    if (code == MPI_SUCCESS && call->request)
        rdp_track(call, bytes);
    return code;
}

int rdp_steer(rdp_reduction *call, rdp_record *record)
{
    if (rdp_reporting)
        return steer_and_report(call, record);
    int repeated = record && record->team ? try_repeat(call, record) : RDP_NOT_A_REPEAT;
    rdp_path path;
    return repeated != RDP_NOT_A_REPEAT ? repeated : choose_and_follow(call, record, &path);
}
