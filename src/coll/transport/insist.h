/* For a local MPI call that the other ranks depend on. A rank that gave up there could not tell
 * them, and they would wait for it, so the call is made up to three times. */
#ifndef RDP_INSIST_H
#define RDP_INSIST_H

#include "core/error.h"

#define RDP_MPI_INSIST(function, ...)                                                              \
    rdp_mpi_result(function(__VA_ARGS__) == MPI_SUCCESS || function(__VA_ARGS__) == MPI_SUCCESS    \
                       ? MPI_SUCCESS                                                               \
                       : function(__VA_ARGS__),                                                    \
                   #function)

#endif
