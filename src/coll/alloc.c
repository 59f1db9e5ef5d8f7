/* redop_alloc: one segment for each node, with a buffer in it for each rank. */
#include "coll/allocations.h"
#include "core/error.h"
#include "core/runtime.h"
#include "core/settings.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* More than any machine has, and small enough that a node's sizes cannot overflow when added. */
#define MAX_BYTES ((size_t)1 << 47)

static size_t round_up(size_t bytes, size_t unit)
{
    return bytes == 0 ? unit : (bytes + unit - 1) / unit * unit;
}

static bool all_record(MPI_Comm node, rdp_allocation *allocation)
{
    bool added = rdp_allocation_add(allocation);
    if (rdp_all_agree(node, added))
        return true;
    if (added) {
        rdp_allocation_remove(allocation->base);
    } else {
        rdp_segment_unmap(&allocation->segment);
        free(allocation);
    }
    return false;
}

/* Collective over node. NULL on every rank, or on none. */
static void *allocate_shared(MPI_Comm node, bool willing, size_t bytes)
{
    int rank, size;
    MPI_Comm_rank(node, &rank);
    MPI_Comm_size(node, &size);
    rdp_allocation *allocation = calloc(1, sizeof *allocation + (size_t)size * sizeof(uint64_t));
    if (!rdp_all_agree(node, willing && allocation && size > 1) || !allocation) {
        free(allocation);
        return NULL;
    }

    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    allocation->bytes = round_up(bytes, page);
    uint64_t own = allocation->bytes + (rank == 0 ? page : 0), end, total;
    uint64_t token = rdp_process_token();
    PMPI_Scan(&own, &end, 1, MPI_UINT64_T, MPI_SUM, node);
    PMPI_Allreduce(&own, &total, 1, MPI_UINT64_T, MPI_SUM, node);
    PMPI_Allgather(&token, 1, MPI_UINT64_T, allocation->members, 1, MPI_UINT64_T, node);
    allocation->member_count = size;
    if (!rdp_segment_create(node, true, total, end - own, own, &allocation->segment)) {
        free(allocation);
        return NULL;
    }
    char *base = allocation->base = allocation->segment.base + end - allocation->bytes;
    return all_record(node, allocation) ? base : NULL;
}

static void *allocate_private(size_t bytes)
{
    rdp_allocation *allocation = calloc(1, sizeof *allocation);
    if (!allocation)
        return NULL;
    allocation->bytes = round_up(bytes, 64);
    char *base = allocation->base = aligned_alloc(64, allocation->bytes);
    if (base && rdp_allocation_add(allocation))
        return base;
    free(base);
    free(allocation);
    return NULL;
}

int redop_alloc(size_t bytes, MPI_Comm comm, void *baseptr)
{
    int status = rdp_runtime_require(__func__);
    if (status)
        return status;
    if (comm == MPI_COMM_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_alloc: comm is MPI_COMM_NULL");
    if (!baseptr)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_alloc: baseptr is NULL: pass a pointer's address");

    /* A rank that fails from here on still takes part, so that all of them hear of it. */
    bool share = true;
    status = rdp_setting_flag("REDOP_SHARED_MEMORY", &share);
    if (!status && bytes > MAX_BYTES)
        status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_alloc: no memory for %zu bytes", bytes);
    int inter;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm node = inter ? MPI_COMM_NULL : rdp_split_by_node(comm);
    void *base = NULL;
    if (node != MPI_COMM_NULL) {
        base = allocate_shared(node, share && !status, bytes);
        PMPI_Comm_free(&node);
    }
    if (!base && !status && !(base = allocate_private(bytes)))
        status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_alloc: no memory for %zu bytes", bytes);
    if (!inter && !rdp_all_agree(comm, !status) && !status) {
        rdp_allocation_remove(base);
        status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_alloc failed on another rank");
    }
    if (!status)
        memcpy(baseptr, &base, sizeof base);
    return status;
}

int redop_dealloc(void *base)
{
    if (base && !rdp_allocation_remove(base))
        return RDP_FAIL(REDOP_ERR_ARG,
                        "redop_dealloc: %p is not from redop_alloc, or is already freed", base);
    return REDOP_SUCCESS;
}
