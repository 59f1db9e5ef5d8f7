/* Tells which path a reduction took. */
#ifndef SPY_H
#define SPY_H

#include "harness.h"
#include "watcher.h"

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

#define MPI_OWN(name) (__extension__(__typeof__(name) *) mpi_own(#name))

/* By the MPI_ name, and by the PMPI_ name. They return the error's class. */
int call_seen(reduction call);
int call_unseen(reduction call);

/* The calling thread's last call through the layer reached the MPI with its own arguments. */
bool went_to_mpi(void);

/* Makes and checks a sum of count doubles, and says whether redop took it. */
bool sum_is_fast(MPI_Comm comm, int count);

/* A duplicate of the world that has made enough reductions to get its team. */
MPI_Comm earned_communicator(void);

enum { CALLS_TO_EARN = 32, DOUBLES_TO_EARN = (2 << 20) / sizeof(double) };

#endif
