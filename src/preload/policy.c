#include "preload/policy.h"
#include "core/runtime.h"
#include "core/settings.h"
#include "preload/bind.h"
#include "preload/report.h"

#include <stdlib.h>

static bool mpi_takes_device_memory(void)
{
    static const char *const queries[] = {"MPIX_Query_cuda_support", "MPIX_Query_rocm_support",
                                          "MPIX_Query_hip_support", "MPIX_Query_ze_support"};
    for (size_t i = 0; i < sizeof queries / sizeof *queries; i++) {
        rdp_function *query = rdp_as_function(rdp_look_up(RTLD_DEFAULT, queries[i]));
        if (query && ((int (*)(void))query)())
            return true;
    }
    /* Cray MPICH, Intel MPI and MVAPICH are switched by the environment. */
    static const char *const switches[] = {"MPICH_GPU_SUPPORT_ENABLED", "I_MPI_OFFLOAD",
                                           "MV2_USE_CUDA", "MV2_USE_ROCM", "MVP_ENABLE_GPU"};
    for (size_t i = 0; i < sizeof switches / sizeof *switches; i++) {
        const char *value = getenv(switches[i]);
        if (value && *value && strcmp(value, "0") != 0)
            return true;
    }
    return false;
}

/* One rank may pass a device pointer where the others pass host memory, so no look at the buffers
 * could give every rank the same answer. */
static bool is_willing(void)
{
    bool host_only = false;
    if (rdp_runtime_require("redop-preload") ||
        rdp_setting_flag("REDOP_PRELOAD_HOST_ONLY", &host_only)) {
        rdp_warn(redop_last_error());
        return false;
    }
    if (host_only || !mpi_takes_device_memory())
        return true;
    rdp_warn("this MPI takes GPU memory: set REDOP_PRELOAD_HOST_ONLY=1 if the program reduces "
             "host memory only");
    return false;
}

void rdp_promote(rdp_record *record)
{
    rdp_context *context = NULL;
    if (rdp_all_agree(record->comm, is_willing()) && rdp_context_create(record->comm, &context))
        rdp_warn(redop_last_error());
    record->refused = !context || !context->fast;
    if (!record->refused)
        rdp_record_adopt(record, context);
}
