/* Where this process runs, and with how much. */
#ifndef RDP_MACHINE_H
#define RDP_MACHINE_H

#include "coll/plan/grouping.h"

enum { RDP_CORE_WORDS = 8 };

typedef struct rdp_seat {
    rdp_location location;          /* but for its node */
    uint64_t cores[RDP_CORE_WORDS]; /* that it may run on, modulo the number of bits */
    bool has_address_limit;
} rdp_seat;

void rdp_seat_find(rdp_seat *seat);

#endif
