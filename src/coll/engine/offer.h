/* What a rank tells the node's others of its buffers, at the start of a long call. */
#ifndef RDP_OFFER_H
#define RDP_OFFER_H

#include <stdint.h>

/* The ways that it could take. One is taken only if every rank offers it. */
enum {
    RDP_OFFERS_MAPPING = 1, /* peers map its buffers */
    RDP_OFFERS_PULLING = 2, /* peers have the kernel copy from and to them */
    RDP_OFFERS_DEVICE = 4,  /* it combines on its device */
};

typedef struct rdp_offer {
    uint64_t ways;
    uint64_t in, out;                 /* places */
    uint64_t in_address, out_address; /* its own */
} rdp_offer;

#endif
