/* The REDOP_* variables that steer the collectives, read at a communicator's first reduction. */
#ifndef RDP_TUNING_H
#define RDP_TUNING_H

#include <mpi.h>
#include <stdbool.h>

#define RDP_AUTO (-1)

typedef struct rdp_tuning {
    int node_algorithm;    /* or RDP_AUTO */
    int network_algorithm; /* or RDP_AUTO */
    long node_size;        /* 0 for the real nodes */
    bool round_robin;      /* how ranks are dealt to pretended nodes */
    bool shared_memory;
    bool check;
    bool verbose;
} rdp_tuning;

extern const char *const rdp_node_algorithm_names[];
extern const char *const rdp_network_algorithm_names[];

/* Local. */
int rdp_tuning_read(rdp_tuning *tuning);

/* Collective. An error on every rank if any rank's status is one, or if their settings differ. */
int rdp_tuning_agree(const rdp_tuning *tuning, int status, MPI_Comm comm);

#endif
