/* Which MPI the process runs on. Releases of one MPI share a soname, and MPICH shares its interface
 * with its derivatives, so mpi.h does not tell. All of this works before MPI_Init. */
#ifndef RDP_VENDOR_H
#define RDP_VENDOR_H

#include <mpi.h>
#include <stdbool.h>

#define RDP_RELEASE(major, minor) ((major)*100 + (minor))

/* The RDP_RELEASE of the Open MPI that runs, or 0 on any other MPI. */
int rdp_open_mpi_release(void);

/* The same for MPICH itself. A derivative gives 0, and may have the faults of any release. */
int rdp_mpich_release(void);

/* MPICH itself does too. */
bool rdp_derives_from_mpich(void);

/* MPI_ERRORS_RETURN, as the MPI that runs numbers it. */
MPI_Errhandler rdp_errors_return(void);

/* Refuses an MPI whose handles are not those of the mpi.h that redop was built with. */
int rdp_vendor_check(const char *caller);

#endif
