/* Sends a checked call to the engine or to the MPI's own collective, alike on every rank. */
#ifndef RDP_DISPATCH_H
#define RDP_DISPATCH_H

#include "coll/arguments.h"
#include "coll/engine/task.h"

/* Local. Makes the team of a communicator that has none, which is not yet set up. */
int rdp_team_adopt(MPI_Comm comm, rdp_team **team);

/* Collective, and it waits: call it for a team that is neither ready nor delegates. team is NULL on
 * a rank where rdp_team_adopt failed with `status`. */
int rdp_team_prepare(rdp_team *team, MPI_Comm comm, int status);

static inline bool rdp_team_is_prepared(const rdp_team *team)
{
    return team->state == RDP_TEAM_READY || team->state == RDP_TEAM_DELEGATES;
}

/* Local. Lets the node's other ranks find out that this one's call was refused. Returns status. */
int rdp_refuse(rdp_team *team, int status);

/* The bytes that travel as one. */
static inline size_t rdp_unit_bytes(const rdp_checked_call *checked)
{
    return checked->element.size * (checked->element.is_foreign ? (size_t)checked->call.count : 1);
}

/* Local. Elements too large for a short slot also need the team's large_elements. */
static inline bool rdp_suits_engine(const rdp_team *team, const rdp_checked_call *checked)
{
    return team->state == RDP_TEAM_READY && rdp_unit_bytes(checked) <= RDP_MAX_FAST_ELEMENT &&
           !(checked->element.is_foreign && checked->starts);
}

static inline bool rdp_fits_slots(const rdp_team *team, const rdp_checked_call *checked)
{
    return rdp_unit_bytes(checked) <= RDP_SHORT_SLOT_BYTES || team->large_elements == RDP_YES;
}

/* The task must be run or submitted next, since it may have begun. */
static inline __attribute__((always_inline)) void rdp_task_open(rdp_task *task, rdp_team *team,
                                                                const rdp_checked_call *checked)
{
    bool has_posted = rdp_short_post_early(team, &checked->call, &checked->element);
    rdp_job_open(&task->job, team, &checked->call, &checked->element, checked->starts,
                 checked->element.is_foreign);
    rdp_task_init(task, team, has_posted);
}

/* Collective, and it waits. Compares the ranks' calls on a ready team, and if the call is one for
 * the engine, asks every node for slots that its elements fit. */
int rdp_confer(rdp_team *team, const rdp_checked_call *checked);

/* Collective, on a prepared team. */
int rdp_run_blocking(rdp_team *team, const rdp_checked_call *checked);

/* The rest of a short blocking call that has begun, and has posted if its plan does. */
int rdp_finish_posted(rdp_team *team, const rdp_known_plan *known, rdp_call call,
                      rdp_element element);

/* REDOP_VERBOSE: the first rank says how a reduction went, unless the one before went that way.
 * way is NULL for the MPI's own collective. */
void rdp_describe(rdp_team *team, const char *caller, MPI_Count count, const rdp_way *way);

#endif
