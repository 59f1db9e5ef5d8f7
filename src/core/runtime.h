/* The library's view of MPI's life: whether it runs, and when it ends. */
#ifndef RDP_RUNTIME_H
#define RDP_RUNTIME_H

#include <stdatomic.h>
#include <stdbool.h>

typedef enum rdp_stage {
    /* After the program's MPI_COMM_SELF callbacks. Nothing can call an op any more, and MPI may
     * refuse calls. */
    RDP_STAGE_OPS,
    /* After the ops are gone, for what they stood on. */
    RDP_STAGE_DEVICES,
    RDP_STAGE_COUNT
} rdp_stage;

extern atomic_bool rdp_running;
int rdp_runtime_start(const char *caller);

/* Succeeds between MPI_Init and the end of MPI_Finalize. caller is named in the message. */
static inline int rdp_runtime_require(const char *caller)
{
    return atomic_load_explicit(&rdp_running, memory_order_acquire) ? 0 : rdp_runtime_start(caller);
}

/* MPI takes calls now. */
bool rdp_mpi_usable(void);

/* A symbol of the loaded MPI or of a library that it needs, even under RTLD_LOCAL. NULL if there is
 * none. A definition that would take a linked call, such as the program's own, comes first. */
void *rdp_mpi_symbol(const char *name);

/* Has MPI_Finalize call hook once, newest first within a stage, however often it is given. */
void rdp_at_finalize(rdp_stage stage, void (*hook)(void));

#endif
