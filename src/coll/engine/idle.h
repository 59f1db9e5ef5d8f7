/* What a rank does while it waits: it spins, then yields, then sleeps, and from the yielding on it
 * drives MPI, since a peer may be blocked in one of the program's own transfers. */
#ifndef RDP_IDLE_H
#define RDP_IDLE_H

#include <stdbool.h>
#include <stdint.h>

/* Some microseconds either way: longer than a peer takes over a chunk. */
enum { RDP_SPINS = 400, RDP_TIGHT_SPINS = 200 };

/* All zero at first, and again whenever something has moved. */
typedef struct rdp_patience {
    unsigned looks;
    int64_t since; /* nanoseconds */
} rdp_patience;

static inline void rdp_pause(void)
{
#if defined(__x86_64__)
    __builtin_ia32_pause();
#elif defined(__aarch64__)
    __asm__ volatile("yield");
#endif
}

/* Call after each look that finds nothing. False if the time for spinning is over, and
 * rdp_idle_slowly is due. crowded: the node has more ranks than cores. */
static inline bool rdp_spin(rdp_patience *patience, bool crowded)
{
    if (crowded || patience->looks >= RDP_SPINS)
        return false;
    patience->looks++;
    rdp_pause();
    return true;
}

void rdp_idle_slowly(rdp_patience *patience);

/* A clock that never goes back. */
int64_t rdp_nanoseconds(void);

#endif
