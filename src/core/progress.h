/* Keeps the program's own MPI transfers moving while redop waits: a peer may be blocked in one. */
#ifndef RDP_PROGRESS_H
#define RDP_PROGRESS_H

#include <stdbool.h>

/* Gives MPI one turn if rdp_progress_allowed. Any thread may call it at any time. */
void rdp_mpi_progress(void);

/* False between forbid and allow, within rdp_mpi_progress itself, once MPI has ended, and on a
 * thread that MPI's thread level bars. */
bool rdp_progress_allowed(void);

/* These go round code that MPI may have called, since MPICH holds its lock there, and round a
 * thread that must stay out of MPI. They nest, and affect the calling thread alone. */
void rdp_progress_forbid(void);
void rdp_progress_allow(void);

#endif
