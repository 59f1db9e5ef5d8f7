/* What a merge posts on the ring. */
#ifndef RDP_PARCEL_H
#define RDP_PARCEL_H

#include "coll/merge/merger.h"

enum { RDP_RANGE_BITS = 16 };

typedef struct rdp_listing {
    uint64_t extent; /* a run's bytes, above its first range of keys */
    uint64_t where;  /* a place, or if below a short slot's size, an offset in the parcel */
} rdp_listing;

/* Beside the stamp, or else in a short slot. The enclosed runs follow. */
typedef struct rdp_parcel {
    rdp_merge_header header;
    rdp_listing runs[];
} rdp_parcel;

_Static_assert(sizeof(rdp_parcel) % _Alignof(max_align_t) == 0 &&
                   sizeof(rdp_listing) % _Alignof(max_align_t) == 0,
               "enclosed runs are aligned");
_Static_assert(sizeof(rdp_parcel) + RDP_MAX_FAN * sizeof(rdp_listing) <= RDP_SHORT_SLOT_BYTES,
               "a slot holds every listing");

/* A flag of the stamp. */
enum { RDP_IN_A_SLOT = RDP_LENT };

static inline size_t rdp_listed_size(const rdp_listing *run)
{
    return run->extent >> RDP_RANGE_BITS;
}

static inline bool rdp_is_enclosed(const rdp_listing *run)
{
    return run->where < RDP_SHORT_SLOT_BYTES;
}

static inline rdp_parcel *rdp_parcel_of(const rdp_ring *ring, int place, uint32_t round,
                                        bool in_a_slot)
{
    return (rdp_parcel *)(in_a_slot ? rdp_ring_data(ring, place, 0, round, RDP_SHORT_SLOT_BYTES, 0)
                                    : rdp_ring_post(ring, place, 0, round)->data);
}

#endif
