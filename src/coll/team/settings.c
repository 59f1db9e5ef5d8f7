#include "coll/team/settings.h"
#include "core/error.h"
#include "core/settings.h"

#include <limits.h>

static const char *const node_choices[] = {"auto", "tree", "chain", "exchange", "slices", NULL};
static const char *const network_choices[] = {"auto", "tree", "halving", "chain", NULL};
static const char *const placements[] = {"block", "round-robin", NULL};

enum { NODE, NETWORK, NODE_SIZE, PLACEMENT, SHARED_MEMORY, CHECK };
static const char *const names[RDP_SHARED_SETTINGS] = {
    "REDOP_NODE_ALGORITHM", "REDOP_NETWORK_ALGORITHM", "REDOP_NODE_SIZE",
    "REDOP_NODE_PLACEMENT", "REDOP_SHARED_MEMORY",     "REDOP_CHECK"};

int rdp_settings_read(rdp_settings *settings)
{
    *settings = (rdp_settings){.shared_memory = true};
    int32_t *shared = settings->shared;
    int status = rdp_setting_flag(names[CHECK], &settings->check);
    if (!status)
        status = rdp_setting_choice(names[NODE], node_choices, &shared[NODE]);
    if (!status)
        status = rdp_setting_choice(names[NETWORK], network_choices, &shared[NETWORK]);
    if (!status)
        status = rdp_setting_number(names[NODE_SIZE], 1, INT_MAX, &settings->node_size);
    if (!status)
        status = rdp_setting_choice(names[PLACEMENT], placements, &shared[PLACEMENT]);
    if (!status)
        status = rdp_setting_flag(names[SHARED_MEMORY], &settings->shared_memory);
    if (!status)
        status = rdp_setting_flag("REDOP_VERBOSE", &settings->verbose);
    settings->tuning.node_algorithm = shared[NODE] ? node_choices[shared[NODE]] : NULL;
    settings->tuning.network_algorithm = shared[NETWORK] ? network_choices[shared[NETWORK]] : NULL;
    settings->round_robin = shared[PLACEMENT];
    shared[NODE_SIZE] = (int32_t)settings->node_size;
    shared[SHARED_MEMORY] = settings->shared_memory;
    shared[CHECK] = settings->check;
    return status;
}

int rdp_settings_compare(const int32_t *own, const int32_t *other)
{
    for (int i = 0; i < RDP_SHARED_SETTINGS; i++)
        if (own[i] != other[i])
            return RDP_FAIL(REDOP_ERR_MISMATCH,
                            "%s differs between ranks: have the launcher pass it to all of them",
                            names[i]);
    return REDOP_SUCCESS;
}
