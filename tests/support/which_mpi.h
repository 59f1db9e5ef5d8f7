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

#endif
