/* Failures inside the library. redop_fail, in redop.h, records one. */
#ifndef RDP_ERROR_H
#define RDP_ERROR_H

#include <redop.h>

/* Long enough for a compiler's log. */
#define RDP_MESSAGE_SIZE 4096

/* redop_fail with a constant code, in a form that shows a static analyser the result. The message
 * is the library's, so it is never taken for an op's account of a later failure. */
#define RDP_FAIL(code, ...) (redop_fail(code, __VA_ARGS__), rdp_claim_message(), (code))
void rdp_claim_message(void);

/* Turns the result of the named MPI function into a redop code, with MPI's own text as the cause.
 */
int rdp_mpi_failure(int mpi_code, const char *function);
#define RDP_MPI(function, ...) rdp_mpi_result(function(__VA_ARGS__), #function)

static inline int rdp_mpi_result(int mpi_code, const char *function)
{
    if (mpi_code == MPI_SUCCESS)
        return REDOP_SUCCESS;
    rdp_mpi_failure(mpi_code, function);
    return REDOP_ERR_MPI;
}

/* Describes a user's function that returned nonzero, keeping what it said through redop_fail. */
int rdp_function_failure(int result);

/* Reports this thread's last failure where no code can be returned: to the program's handler, and
 * unless that says to go on, to stderr and MPI_Abort. */
void rdp_raise(int code);

#endif
