/* A collective that the engine runs a step at a time. No function here waits for another rank. */
#ifndef RDP_TASK_H
#define RDP_TASK_H

#include "coll/engine/lane.h"
#include "coll/engine/offer.h"
#include "coll/engine/short.h"

/* The way that a task took, for REDOP_VERBOSE. */
typedef struct rdp_way {
    const char *node, *network; /* NULL for none */
    int members;                /* of the network's level */
} rdp_way;

enum { RDP_BEGINNING, RDP_POSTING_SHORT, RDP_COLLECTING_SHORT, RDP_ENDED, RDP_FIRST_LONG_PHASE };

typedef struct rdp_task {
    rdp_job job;
    rdp_team *team;
    bool wants_long_slots; /* whether or not its plan needs them */
    rdp_way way;

    int phase, phase_state;

    rdp_offer offer;
    /* An in-place scatter may work where its block of the input is, and move it here at the end. */
    char *result;
    bool is_shifted;

    /* For progress.c. */
    rdp_link link;
    atomic_bool is_done;
    void (*when_done)(struct rdp_task *task); /* in place of setting is_done */
} rdp_task;

/* Readies a task whose job is open, for a team that is ready. has_posted is what
 * rdp_short_post_early gave for it. */
static inline void rdp_task_init(rdp_task *task, rdp_team *team, bool has_posted)
{
    task->team = team;
    task->wants_long_slots = false;
    task->phase = has_posted ? RDP_COLLECTING_SHORT : RDP_BEGINNING;
    task->when_done = NULL;
    if (has_posted) {
        rdp_engine *engine = rdp_engine_of(team);
        rdp_engine_take(engine, &task->job);
        task->way = (rdp_way){engine->known->plan.legs[0].algorithm->name, NULL, 0};
    }
}

rdp_headway rdp_task_advance_fully(rdp_task *task);

/* Call until it gives RDP_DONE, once the team's earlier tasks have. With may_spin it may wait
 * some microseconds for a post. */
static inline rdp_headway rdp_task_advance(rdp_task *task, bool may_spin)
{
    rdp_engine_of(task->team)->may_spin = may_spin;
    if (task->phase != RDP_COLLECTING_SHORT)
        return rdp_task_advance_fully(task);
    return rdp_short_collect(rdp_engine_of(task->team)) ? RDP_DONE : RDP_STUCK;
}

/* Whether its first advance is all that the other ranks need of this one, on a team that has no
 * other task. The same on every rank. */
bool rdp_task_owes_nothing(rdp_team *team, const rdp_shape *shape, uint64_t layout);

#endif
