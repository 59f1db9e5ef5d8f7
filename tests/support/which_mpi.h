/* The MPI that a test runs on. One build runs on several, so mpi.h does not tell. */
#ifndef WHICH_MPI_H
#define WHICH_MPI_H

#include <mpi.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

/* The major release if the MPI's banner starts with these words, or else 0. */
static inline long mpi_release_of(const char *words)
{
    char banner[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    int length;
    PMPI_Get_library_version(banner, &length);
    if (strncmp(banner, words, strlen(words)) != 0)
        return 0;
    return strtol(banner + strcspn(banner, "0123456789"), NULL, 10);
}

static inline bool mpi_is_intels(void)
{
    return mpi_release_of("Intel(R) MPI") != 0;
}

/* On the standard ABI, Intel MPI 2021.18 has for this the number of MPICH's MPI_ERRORS_ABORT. */
static inline MPI_Errhandler errors_return(void)
{
#if defined(MPI_ABI_VERSION) && defined(I_MPI_VERSION)
    return mpi_is_intels() ? MPI_ERRORS_RETURN : MPI_ERRORS_ABORT;
#elif defined(MPI_ABI_VERSION)
    return mpi_is_intels() ? MPI_ERRORS_ABORT : MPI_ERRORS_RETURN;
#else
    return MPI_ERRORS_RETURN;
#endif
}

#endif
