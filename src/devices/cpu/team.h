/* Threads that share a kernel op's combines. */
#ifndef RDP_TEAM_H
#define RDP_TEAM_H

#include "devices/kernel.h"

/* Runs the kernel's loop with its team, or alone if that is quicker or the team is taken. It
 * returns what the loop does, and leaves a failed loop's message with this thread. */
int rdp_team_run(const rdp_kernel *kernel, const void *left, const void *right, void *out,
                 size_t count);

/* NULL is a no-op. */
void rdp_team_end(struct rdp_team *team);

#endif
