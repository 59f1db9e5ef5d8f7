/* Tells which path a reduction took, by standing in front of the MPI's PMPI_ functions. */
#ifndef SPY_H
#define SPY_H

#include "harness.h"

#include <stdbool.h>

typedef enum collective { REDUCE, ALLREDUCE, SCATTER, COLLECTIVE_COUNT } collective;

typedef struct reduction {
    collective collective;
    const void *send;
    void *recv;
    int count;
    MPI_Datatype type;
    MPI_Op op;
    int root;
    MPI_Comm comm;
} reduction;

/* By the MPI_ name, and by the PMPI_ name. They return the error's class. */
int call_seen(reduction call);
int call_unseen(reduction call);

/* The calling thread's last call_seen reached the MPI with its own arguments. */
bool went_to_mpi(void);

/* Makes and checks a sum of count doubles, and says whether redop took it. */
bool sum_is_fast(MPI_Comm comm, int count);

/* A duplicate of the world that has made enough reductions to get its context. */
MPI_Comm earned_communicator(void);

enum { CALLS_TO_EARN = 65536, DOUBLES_TO_EARN = (32 << 20) / sizeof(double) };

#endif
