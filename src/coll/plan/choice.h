/* Which algorithm serves a demand. */
#ifndef RDP_CHOICE_H
#define RDP_CHOICE_H

#include "coll/plan/algorithm.h"

/* The names of the algorithms to use wherever they can do the job, or NULL. */
typedef struct rdp_tuning {
    const char *node_algorithm, *network_algorithm;
} rdp_tuning;

typedef struct rdp_choice {
    const rdp_algorithm *algorithm;
    int radix;
} rdp_choice;

/* There is one for every demand that a plan makes. */
rdp_choice rdp_choose(const rdp_tuning *tuning, const rdp_demand *demand);

#endif
