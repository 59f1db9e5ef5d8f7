/* The process's buffers from redop_alloc, and how its peers on the node find them. Thread-safe. */
#ifndef RDP_ALLOCATIONS_H
#define RDP_ALLOCATIONS_H

#include "coll/segment.h"
#include "core/list.h"

#include <stdatomic.h>

/* The start of a shared allocation's segment. The ranks' buffers follow, on pages of their own. */
typedef struct rdp_allocation_header {
    atomic_int holders; /* ranks that have not called redop_dealloc */
} rdp_allocation_header;

typedef struct rdp_allocation {
    char *base; /* this rank's buffer */
    size_t bytes;
    rdp_segment segment; /* its base is NULL for ordinary memory */
    rdp_link link;
    int member_count;
    uint64_t members[]; /* the tokens of the processes that map the segment */
} rdp_allocation;

/* An address that means the same to every process that maps the segment. id 0 is nowhere. */
typedef struct rdp_place {
    uint64_t id;
    uint64_t offset;
} rdp_place;

/* One communicator's memory of the segments that it has met. */
typedef struct rdp_views {
    const uint64_t *members; /* the tokens of its ranks on this node */
    int member_count;
    int next;
    struct rdp_view {
        uint64_t id;
        char *base;
        bool seen_by_all;
    } recent[4];
} rdp_views;

/* Takes charge of a malloc'ed allocation. False if there is no memory to record it. */
bool rdp_allocation_add(rdp_allocation *allocation);

/* Frees the buffer that starts at base. False if there is none. */
bool rdp_allocation_remove(void *base);

/* Where these bytes are, if all the communicator's ranks on the node can reach them. */
rdp_place rdp_place_of(rdp_views *views, const void *pointer, size_t bytes);

/* This process's address for a place that a peer has named. */
char *rdp_place_address(rdp_views *views, rdp_place place);

#endif
