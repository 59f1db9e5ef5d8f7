/* The MPI sessions that are known to be open. MPI has no call that lists them. */
#ifndef RDP_SESSIONS_H
#define RDP_SESSIONS_H

#include <mpi.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>

extern __attribute__((visibility("hidden"))) atomic_int rdp_session_count;

/* Whether any session has had MPI_THREAD_MULTIPLE, or has not told its level. */
extern __attribute__((visibility("hidden"))) atomic_bool rdp_sessions_are_threaded;

/* Whether the level of some open session lets this thread call MPI. */
bool rdp_sessions_admit_thread(void);

/* Each session has a serial number above 0 that is never used again. This gives that of the only
 * open one, or 0. */
uint64_t rdp_sole_session(void);
bool rdp_session_serial_is_open(uint64_t serial);

/* The ranks of this job, which the caller frees. MPI_GROUP_NULL if no session gives them. */
MPI_Group rdp_sessions_job_group(void);

#ifdef MPI_SESSION_NULL
/* One thread at a time may add or remove. Adding returns a redop code. */
int rdp_session_add(MPI_Session session);
void rdp_session_remove(MPI_Session session);
bool rdp_session_is_open(MPI_Session session);
#endif

#endif
