#include "coll/tuning.h"
#include "coll/agree.h"
#include "core/error.h"
#include "core/settings.h"

#include <limits.h>

static const char *const node_choices[] = {"auto", "tree", "chain", "exchange", "slices", NULL};
static const char *const network_choices[] = {"auto", "tree", "halving", NULL};
static const char *const placements[] = {"block", "round-robin", NULL};

const char *const rdp_node_algorithm_names[] = {"tree",   "chain",    "exchange",
                                                "slices", "in place", "device"};
const char *const rdp_network_algorithm_names[] = {"tree", "halving"};

enum { NODE, NETWORK, NODE_SIZE, PLACEMENT, SHARED_MEMORY, CHECK, SETTING_COUNT };
static const char *const names[] = {"REDOP_NODE_ALGORITHM", "REDOP_NETWORK_ALGORITHM",
                                    "REDOP_NODE_SIZE",      "REDOP_NODE_PLACEMENT",
                                    "REDOP_SHARED_MEMORY",  "REDOP_CHECK"};

int rdp_tuning_read(rdp_tuning *tuning)
{
    *tuning = (rdp_tuning){.shared_memory = true};
    int node = 0, network = 0, placement = 0;
    int status = rdp_setting_flag(names[CHECK], &tuning->check);
    if (!status)
        status = rdp_setting_choice(names[NODE], node_choices, &node);
    if (!status)
        status = rdp_setting_choice(names[NETWORK], network_choices, &network);
    if (!status)
        status = rdp_setting_number(names[NODE_SIZE], 1, INT_MAX, &tuning->node_size);
    if (!status)
        status = rdp_setting_choice(names[PLACEMENT], placements, &placement);
    if (!status)
        status = rdp_setting_flag(names[SHARED_MEMORY], &tuning->shared_memory);
    if (!status)
        status = rdp_setting_flag("REDOP_VERBOSE", &tuning->verbose);
    tuning->node_algorithm = node - 1;
    tuning->network_algorithm = network - 1;
    tuning->round_robin = placement;
    return status;
}

int rdp_tuning_agree(const rdp_tuning *tuning, int status, MPI_Comm comm)
{
    const int64_t values[] = {tuning->node_algorithm, tuning->network_algorithm, tuning->node_size,
                              tuning->round_robin,    tuning->shared_memory,     tuning->check};
    rdp_verdict verdict = rdp_compare_ranks(comm, status, values, SETTING_COUNT);
    if (status)
        return status;
    if (verdict.status)
        return redop_fail(verdict.status, "redop could not be set up on rank %d: %s",
                          verdict.failed_rank, redop_strerror(verdict.status));
    if (verdict.differing >= 0)
        return RDP_FAIL(REDOP_ERR_MISMATCH,
                        "%s differs between ranks: have the launcher pass it to all of them",
                        names[verdict.differing]);
    return REDOP_SUCCESS;
}
