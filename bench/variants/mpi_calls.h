/* The run's collective, made by the MPI. */
#ifndef BENCH_MPI_CALLS_H
#define BENCH_MPI_CALLS_H

#include "contender.h"

extern const call_steps mpi_steps, pmpi_steps;

/* One collective for each field of a record. */
extern const call_steps mpi_steps_by_field;

#endif
