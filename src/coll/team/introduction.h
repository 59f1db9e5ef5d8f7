/* Sets a team up with no wait, when its first call is a nonblocking one.
 *
 * That call starts one MPI_Iallgather, of cards. Calls go to the MPI's own collectives until every
 * rank has read them and mapped the others' rings, which needs them all to be on one node. No rank
 * may wait to learn of that, yet all must make the same choice for each call. So they choose
 * through one word in the first rank's ring: it counts the ranks that are ready, and has the last
 * call that any of those has given to the MPI. */
#ifndef RDP_INTRODUCTION_H
#define RDP_INTRODUCTION_H

#include "coll/team/team.h"

/* For a new team. Collective, as a nonblocking call is. A failure in own_status goes on this rank's
 * card, so that no rank gets ready. */
int rdp_introduction_start(rdp_team *team, MPI_Comm comm, int own_status);

/* True once the cards have been read, or if none are due. A failure sets *status. Any thread may
 * call it. */
bool rdp_introduction_test(rdp_team *team, int *status);

/* Call for each collective on an introduced team. It makes the team ready, at the same call on
 * every rank, or leaves it as it is. */
void rdp_introduction_count_call(rdp_team *team);

#endif
