/* What a rank tells the node's others of its buffers, at the start of a long call. */
#ifndef RDP_OFFER_H
#define RDP_OFFER_H

#include <stdint.h>

typedef enum rdp_offer_kind {
    RDP_OFFER_NOTHING,
    RDP_OFFER_SHARED, /* peers can map them */
    RDP_OFFER_DEVICE, /* it would combine on its device */
} rdp_offer_kind;

typedef struct rdp_offer {
    uint64_t kind;
    uint64_t in, out; /* places */
} rdp_offer;

#endif
