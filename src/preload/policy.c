#include "preload/policy.h"
#include "core/runtime.h"
#include "core/settings.h"
#include "preload/gpu.h"
#include "preload/report.h"

/* A job that was spawned or connected to may run without the layer. Where a communicator spans two
 * jobs, every rank sees some rank from outside its own. */
static bool lies_in_world(MPI_Comm comm, int size)
{
    if (comm == MPI_COMM_WORLD)
        return true;
    MPI_Group group, world = rdp_job_group();
    if (world == MPI_GROUP_NULL)
        return false;
    PMPI_Comm_group(comm, &group);
    int there = 0;
    for (int rank = 0; group != world && rank < size && there != MPI_UNDEFINED; rank++)
        PMPI_Group_translate_ranks(group, 1, &rank, world, &there);
    PMPI_Group_free(&group);
    PMPI_Group_free(&world);
    return there != MPI_UNDEFINED;
}

/* One rank may pass a device pointer where the others pass host memory, so no look at the buffers
 * could give every rank the same answer. */
static int check_willing(bool *host_only)
{
    *host_only = false;
    bool is_dry_run = false;
    int status = rdp_runtime_require("redop-preload");
    if (!status)
        status = rdp_setting_flag("REDOP_PRELOAD_DRY_RUN", &is_dry_run);
    if (!status && is_dry_run)
        status = RDP_FAIL(REDOP_ERR_STATE, "REDOP_PRELOAD_DRY_RUN is set");
    if (!status)
        status = rdp_setting_flag("REDOP_PRELOAD_HOST_ONLY", host_only);
    if (status || *host_only || !rdp_gpu_memory_is_likely())
        return status;
    return RDP_FAIL(REDOP_ERR_STATE, "this MPI may take GPU memory: set REDOP_PRELOAD_HOST_ONLY=1 "
                                     "if the program reduces host memory only");
}

int rdp_promote(rdp_record *record, rdp_mode mode)
{
    MPI_Comm comm = record->comm;
    if (!record->team && !lies_in_world(comm, record->size)) {
        record->refused = true;
    } else if (mode == RDP_BLOCKING) {
        if (rdp_engine_start(comm, check_willing(&record->host_only), &record->team))
            rdp_warn(redop_last_error());
        record->refused = !record->team;
    } else if (record->team) {
        rdp_engine_count_call(record->team);
    } else if (rdp_engine_introduce(comm, check_willing(&record->host_only), &record->team)) {
        return rdp_raise_on(comm, MPI_ERR_OTHER);
    }
    return MPI_SUCCESS;
}
