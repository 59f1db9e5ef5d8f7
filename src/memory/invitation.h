/* Hands the process's file to peers that cannot reach it through /proc. A file without a name
 * cannot be given one, so it goes over a socket, which has a name in /dev/shm meanwhile. */
#ifndef RDP_INVITATION_H
#define RDP_INVITATION_H

#include "memory/shared.h"

/* The number in the name of this copy's socket. */
uint64_t rdp_invitation_id(void);

/* A descriptor of the file that is on offer under this number, or -1. */
int rdp_invitation_accept(uint64_t id);

#endif
