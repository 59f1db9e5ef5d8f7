/* The process's one arena. libredop, the preload layer and the heap library each hold a copy of
 * this code, and may be loaded in any order, with or without their symbols in view. */
#ifndef RDP_PROCESS_H
#define RDP_PROCESS_H

#include "memory/arena.h"

/* NULL until this copy has joined. */
extern __attribute__((visibility("hidden"))) rdp_arena *rdp_joined_arena;

/* Takes another copy's arena, or starts one. A constructor calls it, so copies take turns. */
rdp_arena *rdp_process_join(void);

static inline rdp_arena *rdp_process_arena(void)
{
    return rdp_joined_arena ? rdp_joined_arena : rdp_process_join();
}

#endif
