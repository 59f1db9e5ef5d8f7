/* Sets a team up, with only blocking collectives on its communicator. */
#ifndef RDP_SETUP_H
#define RDP_SETUP_H

#include "coll/team/team.h"

/* Collective. On success the team is ready, or delegates, on every rank alike. After a failure it
 * may be tried again. A rank whose status is a failure joins in with a NULL team, and then it fails
 * on all of them. */
int rdp_team_set_up(rdp_team *team, MPI_Comm comm, int status);

#endif
