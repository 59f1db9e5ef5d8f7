/* A wrong yes is a crash, and a wrong no only a slower path. */
#include "devices/cuda/transport.h"
#include "core/objects.h"
#include "core/settings.h"

#include <dlfcn.h>
#include <mpi.h>
#include <string.h>

static bool mpi_claims_cuda(void)
{
    void *mpi = rdp_object_hold((uintptr_t)PMPI_Init);
    int (*query)(void);
    *(void **)&query = dlsym(RTLD_DEFAULT, "MPIX_Query_cuda_support");
    if (!query && mpi)
        *(void **)&query = dlsym(mpi, "MPIX_Query_cuda_support");
    bool claims = query && query() == 1;
    rdp_object_release(mpi);
    return claims;
}

/* Open MPI answers for itself, not for the transport that it picked. MPICH copies device memory
 * where its transport cannot, except that it leaves UCX to it, and UCX may be without CUDA. */
static bool claim_covers_transport(void)
{
    char banner[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    if (MPI_Get_library_version(banner, &length) || !strstr(banner, "MPICH") ||
        strstr(banner, ":ucx"))
        return false;
    void *ucx = dlopen("libucp.so.0", RTLD_LAZY | RTLD_NOLOAD);
    rdp_object_release(ucx);
    return !ucx;
}

int rdp_cuda_mpi_takes_device_memory(bool *takes)
{
    bool answer = mpi_claims_cuda() && claim_covers_transport();
    int status = rdp_setting_flag("REDOP_CUDA_AWARE_MPI", &answer);
    if (!status)
        *takes = answer;
    return status;
}
