/* The name of a persistent collective, which Open MPI 4 has as an extension. */
#ifndef PERSISTENT_H
#define PERSISTENT_H

#include <mpi.h>

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(name) MPI_##name##_init
#else
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name##_init
#endif

#endif
