/* How a communicator's ranks are grouped, as one of them sees it. Each level's members are the
 * groups of the level below, and one rank acts for each. */
#ifndef RDP_LEVELS_H
#define RDP_LEVELS_H

#include "coll/plan/step.h"

enum { RDP_MAX_LEVELS = 10 };

/* The group that this rank is under. Its peers are places on the node, or for messages, ranks. */
typedef struct rdp_level {
    bool by_messages;
    int size, member;
    /* Regular groups need no tables: a peer's member is peer / stride, or else peer % size. */
    int stride;
    int peers;            /* how many there are, in the group or not */
    const int *heads;     /* for each member its first peer, and then for each its last */
    const int *member_of; /* for each peer; -1 outside the group */
} rdp_level;

/* The smallest groups first. Only the last can be by messages. The ranks of a node have as many
 * levels, so a group may have one member. */
typedef struct rdp_levels {
    int count;
    rdp_level each[RDP_MAX_LEVELS];
} rdp_levels;

typedef struct rdp_topology {
    int rank, size;
    int place, node_size;  /* a place is a position among the node's ranks */
    const int *node_ranks; /* for each place, ascending */
    rdp_levels any_order;  /* for ops that commute */
    rdp_levels in_order;   /* every group is a run of neighbouring ranks */
    rdp_levels flat;       /* one level of all ranks */
} rdp_topology;

static inline int rdp_member_of(const rdp_level *level, int peer)
{
    if (level->member_of)
        return level->member_of[peer];
    return level->stride ? peer / level->stride : peer % level->size;
}

static inline int rdp_head_of(const rdp_level *level, int member)
{
    return level->heads ? level->heads[member] : level->stride ? member * level->stride : member;
}

static inline int rdp_tail_of(const rdp_level *level, int member)
{
    if (level->heads)
        return level->heads[level->size + member];
    if (level->stride)
        return member + 1 < level->size ? (member + 1) * level->stride - 1 : level->peers - 1;
    return member + (level->peers - 1 - member) / level->size * level->size;
}

#endif
