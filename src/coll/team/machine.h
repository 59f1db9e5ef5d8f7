/* Where this process runs, and with how much. */
#ifndef RDP_MACHINE_H
#define RDP_MACHINE_H

#include "coll/plan/grouping.h"
#include "coll/team/quota.h"

enum { RDP_CORE_WORDS = 8 };

/* On a node of no more ranks, a level costs more than it saves. */
enum { RDP_SMALL_NODE = 4 };

typedef struct rdp_seat {
    rdp_location location;          /* but for its node */
    uint64_t cores[RDP_CORE_WORDS]; /* that it may run on, modulo the number of bits */
    rdp_quotas quotas;
    bool is_located; /* it is bound, and hwloc says where */
    bool has_address_limit;
} rdp_seat;

/* For a communicator of this many ranks. */
void rdp_seat_find(rdp_seat *seat, int ranks);

#endif
