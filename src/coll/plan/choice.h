/* Which algorithm serves a demand. */
#ifndef RDP_CHOICE_H
#define RDP_CHOICE_H

#include "coll/plan/algorithm.h"
#include "coll/plan/levels.h"
#include "coll/plan/rules.h"

/* What the settings ask for. Any of it may be NULL. */
typedef struct rdp_tuning {
    const char *node_algorithm, *network_algorithm; /* these override the rules */
    const rdp_rules *rules;
} rdp_tuning;

typedef struct rdp_choice {
    const rdp_algorithm *algorithm;
    int radix;
} rdp_choice;

rdp_preferences rdp_prefer(const rdp_tuning *tuning, const rdp_shape *shape,
                           const rdp_topology *topology);

/* The preferred one if that can do the job. There is one for every demand that a plan makes. */
rdp_choice rdp_choose(const rdp_preferences *preferred, const rdp_demand *demand);

enum { RDP_MAX_METHODS = 64 };

/* Each algorithm's name with radix 0, and then with each of its radices if it has several. Returns
 * how many there are. */
int rdp_list_methods(bool by_messages, rdp_preferred_algorithm methods[RDP_MAX_METHODS]);

#endif
