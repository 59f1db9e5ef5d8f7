/* The rules of a tuning file, and what they say of a call. docs/tuning.md has the format. */
#ifndef RDP_RULES_H
#define RDP_RULES_H

#include "coll/plan/shape.h"

typedef struct rdp_preferred_algorithm {
    const char *name; /* of an algorithm */
    int radix;
} rdp_preferred_algorithm;

typedef enum rdp_mappable { RDP_MAP_IN_PLACE = 1, RDP_MAP_LENT, RDP_MAP_COPIED } rdp_mappable;
typedef enum rdp_pulling { RDP_PULL_ALWAYS = 1, RDP_PULL_NEVER } rdp_pulling;

/* Whatever is 0 is left to redop. */
typedef struct rdp_preferences {
    rdp_preferred_algorithm node, network;
    size_t chunk_bytes, segment_bytes;
    rdp_mappable mappable;
    rdp_pulling pulling;
} rdp_preferences;

typedef struct rdp_range {
    uint64_t least, most;
} rdp_range;

typedef struct rdp_rule {
    int line;
    unsigned collectives; /* a bit for each */
    rdp_range ranks, nodes, bytes;
    rdp_preferences choices;
} rdp_rule;

typedef struct rdp_rules {
    int count;
    rdp_rule *each;
    int32_t digest[2]; /* of their meaning; 0 for no rules */
} rdp_rules;

/* Each choice comes from the first rule that fits the call and makes it. rules may be NULL. */
rdp_preferences rdp_rules_apply(const rdp_rules *rules, const rdp_shape *shape, int ranks,
                                int nodes);

void rdp_rules_digest(rdp_rules *rules);

/* The line of the only rule in which two digests' rules differ; 0 if that is not how they do. */
int rdp_rules_differing_line(const rdp_rules *rules, const int32_t other_digest[2]);

#endif
