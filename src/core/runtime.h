/* The library's view of MPI's life: whether it runs, and when it ends. It runs while the world of
 * MPI_Init or any session does, and with sessions it may start again after its end. */
#ifndef RDP_RUNTIME_H
#define RDP_RUNTIME_H

#include "core/sessions.h"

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

/* Succeeds while MPI runs. caller is named in the message. */
static inline int rdp_runtime_require(const char *caller)
{
    return atomic_load_explicit(&rdp_running, memory_order_acquire) ? 0 : rdp_runtime_start(caller);
}

/* MPI takes calls now. */
bool rdp_mpi_usable(void);

/* The same for MPI_COMM_WORLD and MPI_COMM_SELF. */
bool rdp_world_usable(void);

/* How often MPI has ended. A handle is dead once this has changed. */
unsigned rdp_mpi_life(void);

/* What a communicator that is in use now must come from: the world, or a session by its serial
 * number. MPI does not tell, so with several of them open it is unknown. */
#define RDP_UNKNOWN_ORIGIN UINT64_C(0)
#define RDP_WORLD_ORIGIN UINT64_MAX
uint64_t rdp_origin_now(void);

/* Communicators of that origin take calls now. */
bool rdp_origin_usable(uint64_t origin);

/* The ranks of this job, which the caller frees, or MPI_GROUP_NULL. */
MPI_Group rdp_job_group(void);

#ifdef MPI_SESSION_NULL
/* After MPI_Session_init, and before MPI_Session_finalize. Each does nothing a second time. */
int rdp_runtime_attach(const char *caller, MPI_Session session);
int rdp_runtime_detach(MPI_Session session);
#endif

/* A symbol of the loaded MPI or of a library that it needs, even under RTLD_LOCAL. NULL if there is
 * none. A definition that would take a linked call, such as the program's own, comes first. */
void *rdp_mpi_symbol(const char *name);

/* Has MPI's next end call hook once, newest first within a stage, however often it is given. */
void rdp_at_finalize(rdp_stage stage, void (*hook)(void));

#endif
