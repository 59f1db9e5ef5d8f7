/* Whether a long allreduce of ordinary buffers is quicker through the slots, or with the kernel
 * copying between the ranks' buffers. That depends on the processor, the kernel and the size of the
 * buffers' pages, so a node's first rank times both ways now and then, for each power of two. */
#ifndef RDP_PULL_TRIALS_H
#define RDP_PULL_TRIALS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RDP_LEAST_PULLED_BYTES = 512 << 10, RDP_PULL_SIZES = 8 };

/* All zero at first. */
typedef struct rdp_pull_trials {
    struct rdp_pull_trial {
        unsigned calls;
        bool pulls;
        double costs[2]; /* of a byte, through the slots and pulled: the least in this trial */
    } sizes[RDP_PULL_SIZES];
    struct rdp_pull_trial *running; /* NULL unless this call is timed */
    bool is_pulling;
    size_t bytes;
    int64_t start;
} rdp_pull_trials;

/* Whether this call should pull. */
bool rdp_pull_trials_begin(rdp_pull_trials *trials, size_t bytes);

/* For a running trial, once all ranks have arrived. It is dropped unless the call goes as chosen.
 */
void rdp_pull_trials_start_clock(rdp_pull_trials *trials, bool goes_as_chosen);
void rdp_pull_trials_end(rdp_pull_trials *trials);

#endif
