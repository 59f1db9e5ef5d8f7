/* Keeps contexts on their communicators. */
#include "coll/context.h"
#include "coll/setup.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link contexts = RDP_LIST_INIT(contexts);
static atomic_int key = MPI_KEYVAL_INVALID;

/* An attribute look-up takes as long as a small reduction. A freed communicator's handle is given
 * out again, so each release outdates every thread's memory. */
static _Atomic uint64_t releases = 1;
static _Thread_local struct {
    MPI_Comm comm;
    rdp_context *context;
    uint64_t releases;
} last;

static void release(rdp_context *context)
{
    pthread_mutex_lock(&lock);
    rdp_list_remove(&context->link);
    pthread_mutex_unlock(&lock);
    releases++;
    rdp_context_tear_down(context);
    free(context);
}

static int on_delete(MPI_Comm comm, int keyval, void *context, void *unused)
{
    (void)comm;
    (void)keyval;
    (void)unused;
    /* After release_all, an attribute that the MPI deletes late points at nothing. */
    if (atomic_load(&rdp_running))
        release(context);
    return MPI_SUCCESS;
}

static void release_all(void)
{
    for (rdp_link *link = contexts.next, *next; link != &contexts; link = next) {
        next = link->next;
        release(RDP_MEMBER(link, rdp_context, link));
    }
}

static int make_key(void)
{
    if (key != MPI_KEYVAL_INVALID)
        return REDOP_SUCCESS;
    int made, none = MPI_KEYVAL_INVALID;
    int status = RDP_MPI(MPI_Comm_create_keyval, MPI_COMM_NULL_COPY_FN, on_delete, &made, NULL);
    if (!status && !atomic_compare_exchange_strong(&key, &none, made))
        MPI_Comm_free_keyval(&made);
    rdp_at_finalize(RDP_STAGE_OPS, release_all);
    return status;
}

rdp_context *rdp_context_find(MPI_Comm comm)
{
    uint64_t now = atomic_load_explicit(&releases, memory_order_acquire);
    if (last.releases == now && last.comm == comm)
        return last.context;
    rdp_context *context;
    int found = 0;
    if (key == MPI_KEYVAL_INVALID || MPI_Comm_get_attr(comm, key, &context, &found) || !found)
        return NULL;
    last.comm = comm;
    last.context = context;
    last.releases = now;
    return context;
}

int rdp_context_create(MPI_Comm comm, rdp_context **made)
{
    rdp_tuning tuning;
    int status = rdp_tuning_read(&tuning);
    if (!status)
        status = make_key();
    rdp_context *context = status ? NULL : calloc(1, sizeof *context);
    if (!status && !context)
        status = RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a communicator's state");
    status = rdp_tuning_agree(&tuning, status, comm);
    if (status || !context) {
        free(context);
        return status ? status : REDOP_ERR_NO_MEMORY;
    }

    context->tuning = tuning;
    rdp_context_set_up(context, comm);
    pthread_mutex_lock(&lock);
    rdp_list_append(&contexts, &context->link);
    pthread_mutex_unlock(&lock);
    status = RDP_MPI(MPI_Comm_set_attr, comm, key, context);
    if (status)
        release(context);
    else
        *made = context;
    return status;
}
