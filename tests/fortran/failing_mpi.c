/* Makes one of the MPI calls with which the modules measure arrays fail, as under
 * MPI_ERRORS_RETURN. */
#include <mpi.h>

static int countdown;

/* The nth such call from now fails. Returns how many were still to go. */
int fail_mpi_call(int nth)
{
    int left = countdown;
    countdown = nth;
    return left;
}

#define FAILING(function, parameters, ...)                                                         \
    int function parameters                                                                        \
    {                                                                                              \
        return countdown > 0 && --countdown == 0 ? MPI_ERR_OTHER : P##function(__VA_ARGS__);       \
    }

FAILING(MPI_Comm_size, (MPI_Comm comm, int *size), comm, size)
FAILING(MPI_Comm_rank, (MPI_Comm comm, int *rank), comm, rank)
FAILING(MPI_Comm_test_inter, (MPI_Comm comm, int *inter), comm, inter)
FAILING(MPI_Type_get_extent_x, (MPI_Datatype type, MPI_Count *low, MPI_Count *extent), type, low,
        extent)
FAILING(MPI_Type_get_true_extent_x, (MPI_Datatype type, MPI_Count *low, MPI_Count *extent), type,
        low, extent)
