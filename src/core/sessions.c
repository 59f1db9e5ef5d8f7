#include "core/sessions.h"
#include "core/error.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>

atomic_int rdp_session_count;
atomic_bool rdp_sessions_are_threaded;

typedef struct entry {
#ifdef MPI_SESSION_NULL
    MPI_Session session;
#endif
    uint64_t serial;
    int level;
    pthread_t opener;
    struct entry *next;
} entry;

/* Never held across an MPI call. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static entry *newest;

bool rdp_sessions_admit_thread(void)
{
    pthread_mutex_lock(&lock);
    const entry *open = newest;
    while (open && open->level < MPI_THREAD_SERIALIZED &&
           !pthread_equal(open->opener, pthread_self()))
        open = open->next;
    pthread_mutex_unlock(&lock);
    return open != NULL;
}

uint64_t rdp_sole_session(void)
{
    pthread_mutex_lock(&lock);
    uint64_t serial = newest && !newest->next ? newest->serial : 0;
    pthread_mutex_unlock(&lock);
    return serial;
}

bool rdp_session_serial_is_open(uint64_t serial)
{
    pthread_mutex_lock(&lock);
    const entry *open = newest;
    while (open && open->serial != serial)
        open = open->next;
    pthread_mutex_unlock(&lock);
    return open != NULL;
}

#ifdef MPI_SESSION_NULL

/* Held while the newest session is in use, so that no other thread gets to finalize it. */
static pthread_mutex_t in_use = PTHREAD_MUTEX_INITIALIZER;

MPI_Group rdp_sessions_job_group(void)
{
    MPI_Group group = MPI_GROUP_NULL;
    pthread_mutex_lock(&in_use);
    if (newest && PMPI_Group_from_session_pset(newest->session, "mpi://WORLD", &group))
        group = MPI_GROUP_NULL;
    pthread_mutex_unlock(&in_use);
    return group;
}

/* MPI_Query_thread does not speak for a session, and Open MPI 5.0's sessions tell no level. */
static int level_of(MPI_Session session)
{
    char name[32] = "";
    int length = sizeof name, found = 0;
    MPI_Info info;
    if (PMPI_Session_get_info(session, &info) == MPI_SUCCESS && info != MPI_INFO_NULL) {
        PMPI_Info_get_string(info, "thread_level", &length, name, &found);
        PMPI_Info_free(&info);
    }
    if (strcmp(name, "MPI_THREAD_SINGLE") == 0 || strcmp(name, "MPI_THREAD_FUNNELED") == 0)
        return MPI_THREAD_FUNNELED;
    return strcmp(name, "MPI_THREAD_SERIALIZED") == 0 ? MPI_THREAD_SERIALIZED : MPI_THREAD_MULTIPLE;
}

static entry **link_to(MPI_Session session)
{
    entry **link = &newest;
    while (*link && (*link)->session != session)
        link = &(*link)->next;
    return link;
}

bool rdp_session_is_open(MPI_Session session)
{
    pthread_mutex_lock(&lock);
    bool is_open = *link_to(session) != NULL;
    pthread_mutex_unlock(&lock);
    return is_open;
}

int rdp_session_add(MPI_Session session)
{
    static uint64_t serial;
    entry *added = malloc(sizeof *added);
    if (!added)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to record a session");
    *added = (entry){session, ++serial, level_of(session), pthread_self(), newest};
    if (added->level == MPI_THREAD_MULTIPLE)
        rdp_sessions_are_threaded = true;
    pthread_mutex_lock(&in_use);
    pthread_mutex_lock(&lock);
    newest = added;
    rdp_session_count++;
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&in_use);
    return REDOP_SUCCESS;
}

void rdp_session_remove(MPI_Session session)
{
    pthread_mutex_lock(&in_use);
    pthread_mutex_lock(&lock);
    entry **link = link_to(session), *removed = *link;
    if (removed) {
        *link = removed->next;
        rdp_session_count--;
    }
    pthread_mutex_unlock(&lock);
    pthread_mutex_unlock(&in_use);
    free(removed);
}

#else

MPI_Group rdp_sessions_job_group(void)
{
    return MPI_GROUP_NULL;
}

#endif
