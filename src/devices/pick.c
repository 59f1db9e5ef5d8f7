/* Deals a node's devices out to its ranks. It makes no communicator: on Open MPI that can deadlock
 * beside the program's own MPI_Comm_idup. */
#include "core/error.h"
#include "core/runtime.h"

#include <fcntl.h>
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <unistd.h>

enum { BOOT_ID_BYTES = 36 };

/* Containers on different nodes may have the same name, but not the same running kernel. */
static int identify_node(uint64_t *node)
{
    char text[BOOT_ID_BYTES + MPI_MAX_PROCESSOR_NAME] = "";
    int file = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC), length = 0;
    if (file >= 0) {
        (void)!read(file, text, BOOT_ID_BYTES);
        close(file);
    }
    int status = RDP_MPI(MPI_Get_processor_name, text + BOOT_ID_BYTES, &length);
    /* FNV-1a. */
    *node = UINT64_C(0xcbf29ce484222325);
    for (int i = 0; i < BOOT_ID_BYTES + length && !status; i++)
        *node = (*node ^ (unsigned char)text[i]) * UINT64_C(0x100000001b3);
    return status;
}

/* Turns one rank's failure into everybody's, so that none goes on alone to the next collective. */
static int share_failure(int own_status, int rank, MPI_Comm comm)
{
    int failed = own_status ? rank : INT_MAX, first;
    int status = RDP_MPI(PMPI_Allreduce, &failed, &first, 1, MPI_INT, MPI_MIN, comm);
    if (status || own_status)
        return status ? status : own_status;
    if (first != INT_MAX)
        return RDP_FAIL(REDOP_ERR_NO_DEVICE,
                        "redop_pick_device: rank %d has no device: its own message says why",
                        first);
    return REDOP_SUCCESS;
}

static int pick(redop_device kind, MPI_Comm comm, int *index)
{
    int rank = 0, size = 1, count = 1;
    uint64_t node = 0, *nodes = NULL;
    int status = RDP_MPI(MPI_Comm_rank, comm, &rank);
    if (!status)
        status = RDP_MPI(MPI_Comm_size, comm, &size);
    if (!status && !index)
        status = RDP_FAIL(REDOP_ERR_ARG, "redop_pick_device: index is NULL");
    if (!status)
        status = redop_device_count(kind, &count);
    if (!status)
        status = identify_node(&node);
    if (!status && !(nodes = calloc((size_t)size, sizeof *nodes)))
        status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "redop_pick_device: no memory for %d ranks", size);
    status = share_failure(status, rank, comm);
    if (!status)
        status = RDP_MPI(MPI_Allgather, &node, 1, MPI_UINT64_T, nodes, 1, MPI_UINT64_T, comm);
    if (!status) {
        int earlier = 0;
        for (int other = 0; other < rank; other++)
            earlier += nodes[other] == node;
        *index = earlier % count;
    }
    free(nodes);
    return status;
}

int redop_pick_device(redop_device kind, MPI_Comm comm, int *index)
{
    int status = rdp_runtime_require(__func__);
    if (status)
        return status;
    if (comm == MPI_COMM_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_pick_device: comm is MPI_COMM_NULL");
    int inter;
    status = RDP_MPI(MPI_Comm_test_inter, comm, &inter);
    if (!status && inter)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_pick_device: comm is an intercommunicator");
    return status ? status : pick(kind, comm, index);
}
