/* What the layer does round the end of a communicator, of a session and of MPI. */
#ifndef RDP_ENDINGS_H
#define RDP_ENDINGS_H

#include <mpi.h>

int rdp_end_communicator(MPI_Comm *comm, int (*next)(MPI_Comm *));
int rdp_finalize(int (*next)(void));

#ifdef WITH_SESSIONS
int rdp_open_session(MPI_Info info, MPI_Errhandler handler, MPI_Session *session,
                     int (*next)(MPI_Info, MPI_Errhandler, MPI_Session *));
int rdp_end_session(MPI_Session *session, int (*next)(MPI_Session *));
#endif

#endif
