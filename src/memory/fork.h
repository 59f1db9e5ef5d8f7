/* Gives a forked child its own copy of the program's blocks, in ordinary memory. The parent's
 * mappings stay as they are, since a peer or a network card may be writing through them. */
#ifndef RDP_FORK_H
#define RDP_FORK_H

#include "memory/arena.h"

/* As for pthread_atfork. The arena is locked from the first to either of the others. */
void rdp_fork_prepare(rdp_arena *arena);
void rdp_fork_parent(rdp_arena *arena);
void rdp_fork_child(rdp_arena *arena);

#endif
