/* Stands between libredop and the MPI, and fails calls as an MPI does under MPI_ERRORS_RETURN. */
#ifndef FAULTY_MPI_H
#define FAULTY_MPI_H

#include <stdbool.h>

typedef struct mpi_function {
    const char *name;
    bool is_collective;
    int calls;          /* from libredop, since the test last cleared this */
    int failing;        /* which of those fails, from 1; 0 for none, or EVERY_CALL */
    bool works_even_so; /* the call that fails does its work first */
    int failures;       /* ever */
} mpi_function;

enum { EVERY_CALL = -1 };

extern mpi_function *mpi_functions[];
extern int mpi_function_count;

/* NULL for one that cannot be made to fail. */
mpi_function *mpi_function_named(const char *name);

#endif
