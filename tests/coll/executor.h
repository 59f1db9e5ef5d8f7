/* Runs every rank's plan in one process, on symbols in place of data. It ends the program with a
 * message if a plan breaks a rule of step.h or algorithm.h, deadlocks, or gives a wrong result. */
#ifndef EXECUTOR_H
#define EXECUTOR_H

#include "coll/plan/plan.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct execution {
    int ranks;
    const rdp_topology *topologies; /* these two have one for each rank */
    const rdp_capacity *capacities;
    rdp_shape shape;
    rdp_tuning tuning;
    const int *sides; /* NULL, or one for each rank: `carried` counts what goes between them */
} execution;

typedef struct tally {
    int most_peers_read; /* by any rank, for one chunk */
    size_t carried;      /* elements */
    size_t messages;
    size_t most_sent, most_received; /* elements in messages, by any rank */
} tally;

tally execute(const execution *execution);

/* What is being tried, for a failure's message. */
extern char executor_context[256];

#define REQUIRE(condition)                                                                         \
    ((condition) ? (void)0                                                                         \
                 : (printf("FAILED: %s:%d: %s, in %s\n", __FILE__, __LINE__, #condition,           \
                           executor_context),                                                      \
                    exit(EXIT_FAILURE)))

#endif
