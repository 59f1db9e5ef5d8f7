#include "preload/route.h"
#include "preload/buffers.h"
#include "preload/in_use.h"
#include "preload/user_op.h"

/* No address space is this large. */
#define MAX_INPUT_BYTES ((uint64_t)1 << 57)

typedef struct choice {
    rdp_path path;
    const rdp_pairing *plan;
    size_t input_bytes; /* of data, without holes */
} choice;

/* Looks only at what is the same on all ranks, and so not at the buffers or the layout. */
static choice choose(const rdp_reduction *call, rdp_record *record)
{
    if (!record || record->refused)
        return (choice){.path = RDP_PATH_COMMUNICATOR};
    choice made = {.path = RDP_PATH_ARGUMENTS};
    if (call->count <= 0)
        return made;
    if (rdp_count_small_call(record, call->count, call->op))
        return (choice){.path = RDP_PATH_YOUNG};
    made.plan = rdp_pairing_recall(&record->plans, call->op, call->type);
    if (!made.plan)
        made.plan = rdp_pairing_make(&record->plans, call->op, call->type);
    size_t row;
    if (made.plan->layout.size == 0 || call->root < 0 || call->root >= record->size ||
        __builtin_mul_overflow(made.plan->layout.size, rdp_input_blocks(call, record->size),
                               &row) ||
        __builtin_mul_overflow(call->count, row, &made.input_bytes) ||
        made.input_bytes > MAX_INPUT_BYTES)
        return made;
    if (!record->context)
        record->credit += RDP_CREDIT_PER_CALL + made.input_bytes;
    made.path = record->credit >= RDP_CREDIT_NEEDED ? RDP_PATH_FAST : RDP_PATH_YOUNG;
    return made;
}

/* Makes a call that has earned redop's path, and corrects made->path if it goes to the MPI after
 * all. hold is NULL for a built-in op. */
static int take(const rdp_reduction *call, rdp_record *record, choice *made, const rdp_hold *hold)
{
    const rdp_pairing *plan = made->plan;
    if (!record->context)
        rdp_promote(record);
    if (record->refused)
        made->path = RDP_PATH_COMMUNICATOR;
    else if ((!hold && !rdp_engine_takes(record->context, call, &plan->method)) ||
             !rdp_buffers_are_usable(record, call, &plan->layout))
        made->path = RDP_PATH_ARGUMENTS;
    if (made->path != RDP_PATH_FAST)
        return call->pass(call);
    if (!hold)
        return rdp_run_on_host(record, call, &plan->layout, false, rdp_run_method, &plan->method);
    bool taken;
    int code = rdp_try_user_op(record, call, plan, hold->is_redops, made->input_bytes, &taken);
    if (code || taken)
        return code;
    made->path = RDP_PATH_OP;
    return call->pass(call);
}

static int follow(const rdp_reduction *call, rdp_record *record, choice *made)
{
    if (made->path != RDP_PATH_FAST)
        return call->pass(call);
    if (made->plan->builtin)
        return take(call, record, made, NULL);
    /* From before the first wait for another rank. */
    rdp_hold hold;
    rdp_hold_begin(&hold, call->op, made->plan->predefined ? MPI_DATATYPE_NULL : call->type);
    int code = take(call, record, made, &hold);
    rdp_hold_end(&hold);
    return code;
}

int rdp_steer(const rdp_reduction *call, rdp_record *record)
{
    uint64_t bytes = rdp_reporting ? rdp_report_weigh(call) : 0;
    int code = record ? MPI_SUCCESS : rdp_record_find(call->comm, &record);
    choice made = choose(call, record);
    if (code == MPI_SUCCESS)
        code = follow(call, record, &made);
    if (rdp_reporting)
        rdp_report_count(call->collective, made.path, code == MPI_SUCCESS ? bytes : 0);
    return code;
}
