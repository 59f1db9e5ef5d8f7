/* Runs tasks. A team's go in the order in which they were submitted, on whichever thread waits:
 * for one of them, for anything else of redop's, or where the MPI lets redop join its own progress,
 * in any call of MPI's. */
#ifndef RDP_ENGINE_PROGRESS_H
#define RDP_ENGINE_PROGRESS_H

#include "coll/engine/idle.h"
#include "coll/engine/task.h"

/* Whether the MPI's own waits will run pending tasks. The same on every rank. */
bool rdp_progress_is_shared(void);

/* Takes the task as far as one turn goes, and leaves the rest to later ones. */
void rdp_task_submit(rdp_task *task);

/* Takes a submitted task as far as it goes with no wait. True if it is done. */
bool rdp_task_test(rdp_task *task);

void rdp_task_wait(rdp_task *task);

/* Call after each look that finds nothing, in any wait of redop's. */
void rdp_idle(rdp_patience *patience, bool crowded);

/* Gives every team's pending tasks a turn. True if any moved. */
bool rdp_progress_all(void);

/* Submits and waits. Where nothing is pending, no other thread needs to hear of the task. */
static inline void rdp_task_run(rdp_task *task)
{
    if (atomic_load_explicit(&task->team->pending, memory_order_acquire) > 0) {
        rdp_task_submit(task);
        rdp_task_wait(task);
        return;
    }
    rdp_patience patience = {0, 0};
    bool crowded = task->team->crowded;
    for (rdp_headway headway;
         (headway = rdp_task_advance(task, !crowded && patience.looks == 0)) != RDP_DONE;) {
        if (headway == RDP_MOVED)
            patience = (rdp_patience){0, 0};
        else if (!rdp_spin(&patience, crowded))
            rdp_idle(&patience, true);
    }
}

#endif
