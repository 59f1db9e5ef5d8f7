/* A collective that the engine runs a step at a time. No function here waits for another rank. */
#ifndef RDP_TASK_H
#define RDP_TASK_H

#include "coll/engine/lane.h"
#include "coll/engine/offer.h"

/* The way that a task took, for REDOP_VERBOSE. */
typedef struct rdp_way {
    const char *node, *network; /* NULL for none */
    int members;                /* of the network's level */
} rdp_way;

typedef struct rdp_task {
    rdp_job job;
    rdp_team *team;
    bool wants_long_slots; /* whether or not its plan needs them */
    rdp_way way;

    int phase, phase_state;
    const rdp_known_plan *known;
    rdp_offer offer;
    /* An in-place scatter may work where its block of the input is, and move it here at the end. */
    char *result;
    bool is_shifted;

    /* For progress.c. */
    rdp_link link;
    atomic_bool is_done;
    void (*when_done)(struct rdp_task *task); /* in place of setting is_done */
} rdp_task;

/* Readies a task whose job is open, for a team that is ready. */
static inline void rdp_task_init(rdp_task *task, rdp_team *team)
{
    task->team = team;
    task->wants_long_slots = false;
    task->phase = 0;
    task->when_done = NULL;
}

/* Call until it gives RDP_DONE, once the team's earlier tasks have. */
rdp_headway rdp_task_advance(rdp_task *task);

/* Whether its first advance is all that the other ranks need of this one, on a team that has no
 * other task. The same on every rank. */
bool rdp_task_owes_nothing(rdp_team *team, const rdp_job *job);

#endif
