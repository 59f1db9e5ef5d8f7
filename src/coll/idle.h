/* What a rank does while it waits for a peer. */
#ifndef RDP_IDLE_H
#define RDP_IDLE_H

#include <mpi.h>
#include <stdbool.h>

typedef struct rdp_idler {
    unsigned spins;       /* looks before the first yield */
    MPI_Request progress; /* never completes, so testing it drives MPI; may be MPI_REQUEST_NULL */
} rdp_idler;

/* crowded: the node has more ranks than cores. */
int rdp_idler_start(rdp_idler *idler, bool crowded);
void rdp_idler_stop(rdp_idler *idler);

/* Lets MPI finish the program's own transfers, which a peer may be blocked in, and lets a rank that
 * shares this core run. */
void rdp_idle_slowly(rdp_idler *idler);

/* Call after each look that finds nothing. *looks starts at 0. */
static inline void rdp_idle(rdp_idler *idler, unsigned *looks)
{
    if (*looks >= idler->spins) {
        rdp_idle_slowly(idler);
        return;
    }
    ++*looks;
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

#endif
