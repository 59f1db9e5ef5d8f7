#include "coll/team/settings.h"
#include "coll/team/tuning_file.h"
#include "core/error.h"
#include "core/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char *const placements[] = {"block", "round-robin", NULL};

enum { NODE, NETWORK, NODE_SIZE, PLACEMENT, SHARED_MEMORY, CHECK, DIGEST };
_Static_assert(DIGEST + 2 == RDP_SHARED_SETTINGS, "the rules' digest is the last two");
static const char *const names[DIGEST] = {"REDOP_NODE_ALGORITHM", "REDOP_NETWORK_ALGORITHM",
                                          "REDOP_NODE_SIZE",      "REDOP_NODE_PLACEMENT",
                                          "REDOP_SHARED_MEMORY",  "REDOP_CHECK"};

static int read_algorithm(int which, int32_t *position, const char **name)
{
    if (!getenv(names[which]))
        return REDOP_SUCCESS;
    rdp_preferred_algorithm methods[RDP_MAX_METHODS];
    const char *choices[RDP_MAX_METHODS + 2] = {"auto"};
    for (int i = 0, listed = 1, count = rdp_list_methods(which == NETWORK, methods); i < count; i++)
        if (methods[i].radix == 0)
            choices[listed++] = methods[i].name;
    int status = rdp_setting_choice(names[which], choices, position);
    *name = *position ? choices[*position] : NULL;
    return status;
}

int rdp_settings_read(rdp_settings *settings)
{
    *settings = (rdp_settings){.shared_memory = true};
    int32_t *shared = settings->shared;
    int status = rdp_setting_flag(names[CHECK], &settings->check);
    if (!status)
        status = read_algorithm(NODE, &shared[NODE], &settings->tuning.node_algorithm);
    if (!status)
        status = read_algorithm(NETWORK, &shared[NETWORK], &settings->tuning.network_algorithm);
    if (!status)
        status = rdp_setting_number(names[NODE_SIZE], 1, INT_MAX, &settings->node_size);
    if (!status)
        status = rdp_setting_choice(names[PLACEMENT], placements, &shared[PLACEMENT]);
    if (!status)
        status = rdp_setting_flag(names[SHARED_MEMORY], &settings->shared_memory);
    if (!status)
        status = rdp_setting_flag("REDOP_VERBOSE", &settings->verbose);
    if (!status)
        status = rdp_tuning_file_read(&settings->tuning.rules);
    if (settings->tuning.rules)
        memcpy(&shared[DIGEST], settings->tuning.rules->digest, 2 * sizeof *shared);
    settings->round_robin = shared[PLACEMENT];
    shared[NODE_SIZE] = (int32_t)settings->node_size;
    shared[SHARED_MEMORY] = settings->shared_memory;
    shared[CHECK] = settings->check;
    return status;
}

int rdp_settings_compare(const int32_t *own, const int32_t *other)
{
    for (int i = 0; i < DIGEST; i++)
        if (own[i] != other[i])
            return RDP_FAIL(REDOP_ERR_MISMATCH,
                            "%s differs between ranks: have the launcher pass it to all of them",
                            names[i]);
    if (memcmp(&own[DIGEST], &other[DIGEST], 2 * sizeof *own) != 0)
        return rdp_tuning_file_differs(&other[DIGEST]);
    return REDOP_SUCCESS;
}
