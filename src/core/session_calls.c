/* How redop learns of sessions. Nothing tells of one but the calls that open and close it, so redop
 * stands in front of those, as a profiler would. Fortran's bindings use their PMPI_ names. */
#include "core/error.h"
#include "core/runtime.h"

#ifdef MPI_SESSION_NULL

#include <dlfcn.h>
#include <string.h>

int redop_attach_session(MPI_Session session)
{
    if (session == MPI_SESSION_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_attach_session: session is MPI_SESSION_NULL");
    return rdp_runtime_attach(__func__, session);
}

int redop_detach_session(MPI_Session session)
{
    if (session == MPI_SESSION_NULL)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_detach_session: session is MPI_SESSION_NULL: detach "
                                       "it before MPI_Session_finalize");
    return rdp_runtime_detach(session);
}

static int open_session(const char *name, MPI_Info info, MPI_Errhandler handler,
                        MPI_Session *session)
{
    __typeof__(MPI_Session_init) *next;
    void *symbol = dlsym(RTLD_NEXT, name);
    memcpy(&next, &symbol, sizeof symbol);
    int code = symbol ? next(info, handler, session) : MPI_ERR_UNSUPPORTED_OPERATION;
    /* After a failure here the program's session is as good as ever, and redop refuses its calls.
     */
    if (code == MPI_SUCCESS)
        (void)rdp_runtime_attach(name, *session);
    return code;
}

static int close_session(const char *name, MPI_Session *session)
{
    __typeof__(MPI_Session_finalize) *next;
    void *symbol = dlsym(RTLD_NEXT, name);
    memcpy(&next, &symbol, sizeof symbol);
    if (session)
        (void)rdp_runtime_detach(*session);
    return symbol ? next(session) : MPI_ERR_UNSUPPORTED_OPERATION;
}

#define DEFINE(prefix)                                                                             \
    REDOP_API int prefix##Session_init(MPI_Info info, MPI_Errhandler errhandler,                   \
                                       MPI_Session *session)                                       \
    {                                                                                              \
        return open_session(__func__, info, errhandler, session);                                  \
    }                                                                                              \
    REDOP_API int prefix##Session_finalize(MPI_Session *session)                                   \
    {                                                                                              \
        return close_session(__func__, session);                                                   \
    }

DEFINE(MPI_)
DEFINE(PMPI_)

#endif
