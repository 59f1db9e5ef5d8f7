#include "devices/cuda/wait.h"
#include "core/progress.h"
#include "devices/cuda/context.h"

#include <pthread.h>
#include <sched.h>

/* Some tens of microseconds: longer than a launch and a short kernel take. */
enum { EAGER_LOOKS = 32 };

/* Call with the context of the work pushed. MPI may run the program's code, which expects its own
 * context. After a failure, nothing is pushed. */
static int idle(unsigned *looks)
{
    if (++*looks < EAGER_LOOKS)
        return REDOP_SUCCESS;
    rdp_cu_context context;
    rdp_cu.cuCtxPopCurrent(&context);
    rdp_mpi_progress();
    sched_yield();
    return RDP_CU(cuCtxPushCurrent, context);
}

int rdp_cuda_wait(int index, void *queue)
{
    int status = rdp_cuda_enter(index);
    bool polls = rdp_progress_allowed();
    unsigned looks = 0;
    while (!status && polls && rdp_cu.cuStreamQuery(queue) == RDP_CUDA_ERROR_NOT_READY)
        status = idle(&looks);
    if (status)
        return status;
    status = RDP_CU(cuStreamSynchronize, queue);
    rdp_cuda_leave();
    return status;
}

/* An event stands for the work queued so far. *finished stays false if the driver makes none. */
static int poll_event(rdp_cu_context context, bool *finished)
{
    int status = RDP_CU(cuCtxPushCurrent, context);
    if (status)
        return status;
    rdp_cu_event event;
    if (!rdp_cu.cuEventCreate(&event, RDP_CU_EVENT_DISABLE_TIMING)) {
        rdp_cu_enum result = rdp_cu.cuCtxRecordEvent(context, event);
        unsigned looks = 0;
        if (!result)
            while (!status && (result = rdp_cu.cuEventQuery(event)) == RDP_CUDA_ERROR_NOT_READY)
                status = idle(&looks);
        rdp_cu.cuEventDestroy(event);
        *finished = !result;
    }
    if (!status)
        rdp_cuda_leave();
    return status;
}

/* Gives the driver's result in the form of a thread's. */
static void *synchronize(void *context)
{
    rdp_cu_enum result = rdp_cu.cuCtxPushCurrent(context);
    if (!result) {
        result = rdp_cu.cuCtxSynchronize();
        rdp_cuda_leave();
    }
    return (void *)(uintptr_t)result;
}

/* An older driver can only block, so it does that on another thread. */
static int await_context(rdp_cu_context context)
{
    bool polls = rdp_progress_allowed(), finished = false;
    int status = polls && rdp_cu.cuCtxRecordEvent ? poll_event(context, &finished) : REDOP_SUCCESS;
    if (status || finished)
        return status;
    pthread_t thread;
    void *result;
    if (polls && pthread_create(&thread, NULL, synchronize, context) == 0) {
        while (pthread_tryjoin_np(thread, &result) != 0) {
            rdp_mpi_progress();
            sched_yield();
        }
    } else {
        result = synchronize(context);
    }
    return rdp_cuda_result((rdp_cu_enum)(uintptr_t)result, "cuCtxSynchronize");
}

enum { CURRENT, FIRST_OWNER, SECOND_OWNER, SUSPECTS };

static void clear(rdp_cu_context suspects[SUSPECTS], rdp_cu_context awaited)
{
    for (int i = 0; i < SUSPECTS; i++)
        if (suspects[i] == awaited)
            suspects[i] = NULL;
}

static int await_primary(int index, rdp_cu_context suspects[SUSPECTS])
{
    int device, active = 0;
    unsigned flags;
    rdp_cu_context context;
    int status = RDP_CU(cuDeviceGet, &device, index);
    if (!status)
        status = RDP_CU(cuDevicePrimaryCtxGetState, device, &flags, &active);
    if (status || !active)
        return status;
    status = RDP_CU(cuDevicePrimaryCtxRetain, &context, device);
    if (status)
        return status;
    status = await_context(context);
    clear(suspects, context);
    rdp_cu.cuDevicePrimaryCtxRelease(device);
    return status;
}

static int find_owner(int index, const void *buffer, rdp_cu_context *owner)
{
    rdp_cu_enum question = RDP_CU_POINTER_ATTRIBUTE_CONTEXT;
    void *answer = owner;
    int status;
    RDP_CU_ON(status, index, cuPointerGetAttributes, 1, &question, &answer,
              rdp_cuda_address(buffer));
    return status;
}

/* Any GPU can write any memory. The driver lists no contexts, so these are all that can be found:
 * the primary ones in use, the caller's, and those that the buffers were allocated in. */
int rdp_cuda_await_writers(int index, const void *first, const void *second)
{
    rdp_cu_context suspects[SUSPECTS] = {NULL};
    int status = RDP_CU(cuCtxGetCurrent, &suspects[CURRENT]);
    if (!status)
        status = find_owner(index, first, &suspects[FIRST_OWNER]);
    if (!status && second != first)
        status = find_owner(index, second, &suspects[SECOND_OWNER]);
    for (int other = 0; other < rdp_cu.device_count && !status; other++)
        status = await_primary(other, suspects);
    for (int i = 0; i < SUSPECTS && !status; i++) {
        unsigned long long id;
        /* A context stays current after a reset, with no work left in it. */
        if (suspects[i] && !rdp_cu.cuCtxGetId(suspects[i], &id))
            status = await_context(suspects[i]);
        clear(suspects, suspects[i]);
    }
    return status;
}
