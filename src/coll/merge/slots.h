/* The slots for merges' values that are too long for a post. They outlast the call, so it need not
 * wait for their readers. Two ranks swap theirs as rdp_ring_trade does, and for the same reason. */
#ifndef RDP_MERGE_SLOTS_H
#define RDP_MERGE_SLOTS_H

#include "coll/transport/ring.h"

/* This rank's slot for the round. NULL if there is none to use. */
char *rdp_merge_slot(rdp_ring *ring, uint32_t round, size_t bytes);

/* What a listing says of a run in that slot, or in any shared block of this rank's. */
uint64_t rdp_merge_slot_where(const rdp_ring *ring, uint32_t round, const char *run, size_t bytes);

/* The run that a peer has listed. NULL if it cannot be mapped. */
char *rdp_merge_slot_find(const rdp_ring *ring, int place, uint64_t where, size_t bytes);

/* Gives up the round's slot for the peer's, which starts at `where`. Call it on reading a round
 * in which both posts have RDP_TRADES. */
void rdp_merge_slot_trade(rdp_ring *ring, uint32_t round, uint64_t where);

#endif
