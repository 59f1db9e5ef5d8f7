/* All of the layer's calls into redop's collectives. */
#ifndef RDP_PRELOAD_ENGINE_H
#define RDP_PRELOAD_ENGINE_H

#include "coll/repeat.h"
#include "preload/reduction.h"

/* How elements are combined. It must not be moved. */
typedef struct rdp_method {
    rdp_element element; /* its size is 0 if the engine cannot run it */
    redop_op op;
} rdp_method;

bool rdp_is_builtin(MPI_Op op);

/* This method needs no release. */
void rdp_method_of_builtin(rdp_method *method, MPI_Op op, MPI_Datatype type);

/* For any other op, which gets whole buffers. These two return an MPI class. */
int rdp_method_of_user_op(rdp_method *method, MPI_Op op, bool commutes, MPI_Datatype type);
int rdp_method_copy(rdp_method *copy, const rdp_method *method, MPI_Datatype type);

/* fn may get any run of elements. */
void rdp_method_of_function(rdp_method *method, redop_fn *fn, void *data, bool commutes,
                            MPI_Datatype type);

static inline void rdp_method_release(const rdp_method *method)
{
    rdp_element_release(&method->element);
}

/* Collective. A rank with a failure in `status` keeps all from getting a team. *team, which may
 * come from rdp_engine_introduce, is then ready on every rank or NULL on all. Returns a redop code.
 */
int rdp_engine_start(MPI_Comm comm, int status, rdp_team **team);

/* The same with no wait, over several calls. It makes *team, which gets ready at the same call of
 * rdp_engine_count_call on every rank, or at none. */
int rdp_engine_introduce(MPI_Comm comm, int status, rdp_team **team);
void rdp_engine_count_call(rdp_team *team);

/* Waits for an introduction's messages, which must not outlive the communicator. */
void rdp_engine_settle(rdp_team *team);

static inline bool rdp_engine_is_ready(const rdp_team *team)
{
    return team && team->state == RDP_TEAM_READY;
}

/* Whether the MPI's own waits run the engine's tasks. The same on every rank. */
bool rdp_engine_runs_in_mpi(void);

/* Local, with the same answer on every rank that has the same element. */
bool rdp_engine_takes(const rdp_team *team, const rdp_reduction *call, const rdp_method *method);

/* Collective, on host buffers that do not overlap. Returns an MPI code: a failure has been through
 * the communicator's error handler. */
int rdp_engine_run(rdp_team *team, const rdp_reduction *call, const rdp_method *method);

/* The same on any host buffers, or RDP_NOT_A_REPEAT with nothing done. */
int rdp_engine_repeat(rdp_team *team, const rdp_reduction *call, const rdp_method *method);

/* The same, with no wait. when_done may come at once, or later on any thread. It must call
 * rdp_engine_finish, which returns an MPI class. */
void rdp_engine_submit(rdp_task *task, rdp_team *team, const rdp_reduction *call,
                       const rdp_method *method, void (*when_done)(rdp_task *));
int rdp_engine_finish(rdp_task *task);

#endif
