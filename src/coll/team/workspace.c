#include "coll/team/workspace.h"

#include <stdatomic.h>
#include <sys/mman.h>

enum { NODE_BYTES = RDP_ENGINE_STATE_BYTES + RDP_NODE_WORKSPACE_BYTES };

/* Fresh pages would be most of what a short-lived communicator costs. */
static _Atomic(char *) spare;

char *rdp_workspace_take(bool across_nodes, size_t *bytes)
{
    *bytes = NODE_BYTES + (across_nodes ? RDP_NETWORK_WORKSPACE_BYTES : 0);
    char *workspace = across_nodes ? NULL : atomic_exchange(&spare, NULL);
    if (workspace)
        return workspace;
    workspace = mmap(NULL, *bytes, PROT_READ | PROT_WRITE,
                     MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (workspace == MAP_FAILED)
        return NULL;
    /* A huge page would make a short reduction's few pages 2 MiB. */
    madvise(workspace, *bytes, MADV_NOHUGEPAGE);
    return workspace;
}

void rdp_workspace_give_back(char *workspace, size_t bytes)
{
    if (workspace && bytes == NODE_BYTES)
        workspace = atomic_exchange(&spare, workspace);
    if (workspace)
        munmap(workspace, bytes);
}
