#include "core/lifetime.h"
#include "core/objects.h"
#include "core/retired.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link live = RDP_LIST_INIT(live);

/* Releases all that op owns. op is not touched once free_data starts, since that may free it. */
static void release_contents(redop_op *op)
{
    if (op->device && op->device->detach)
        op->device->detach(op);
    if (op->owns_type && rdp_mpi_usable())
        MPI_Type_free(&op->type);
    rdp_trampoline_unbind(&op->trampoline);
    redop_op last = *op;
    *op = (redop_op){
        .mpi_op = MPI_OP_NULL, .type = MPI_DATATYPE_NULL, .holds = last.holds, .ended = true};
    if (last.free_data)
        last.free_data(last.data);
    rdp_object_release(last.objects[1]);
    rdp_object_release(last.objects[0]);
}

/* No lock is held, so free_data may create and free ops. */
static void release_all(rdp_link *dead)
{
    for (rdp_link *link = dead->next, *next; link != dead; link = next) {
        next = link->next;
        redop_op *op = RDP_MEMBER(link, redop_op, link);
        release_contents(op);
        free(op);
    }
}

static redop_op *take_live(void)
{
    pthread_mutex_lock(&lock);
    redop_op *op = rdp_list_empty(&live) ? NULL : RDP_MEMBER(live.previous, redop_op, link);
    if (op)
        rdp_list_remove(&op->link);
    pthread_mutex_unlock(&lock);
    return op;
}

/* An op that was never freed keeps its struct, for a redop_free after MPI_Finalize. */
static void end_all(void)
{
    rdp_link dead = RDP_LIST_INIT(dead);
    rdp_retired_take_all(&dead);
    release_all(&dead);
    for (redop_op *op; (op = take_live());) {
        if (!op->wraps && rdp_mpi_usable())
            MPI_Op_free(&op->mpi_op);
        release_contents(op);
    }
}

void rdp_lifetime_begin(redop_op *op)
{
    rdp_at_finalize(RDP_STAGE_OPS, end_all);
    pthread_mutex_lock(&lock);
    rdp_list_append(&live, &op->link);
    pthread_mutex_unlock(&lock);

    rdp_link dead = RDP_LIST_INIT(dead);
    if (!op->wraps)
        rdp_retired_note_created(op, &dead);
    rdp_retired_sweep(false, &dead);
    release_all(&dead);
}

void rdp_lifetime_sweep_all(void)
{
    rdp_link dead = RDP_LIST_INIT(dead);
    if (rdp_mpi_usable())
        rdp_retired_sweep(true, &dead);
    release_all(&dead);
}

int redop_free(redop_op **handle)
{
    if (!handle)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_free: op is NULL: pass the address of a redop_op *");
    redop_op *op = *handle;
    *handle = NULL;
    if (op && atomic_fetch_sub(&op->holds, 1) > 0)
        return REDOP_SUCCESS;
    if (!op || op->ended) {
        free(op);
        return REDOP_SUCCESS;
    }
    pthread_mutex_lock(&lock);
    rdp_list_remove(&op->link);
    pthread_mutex_unlock(&lock);

    int status = REDOP_SUCCESS;
    rdp_link dead = RDP_LIST_INIT(dead);
    if (!atomic_load(&rdp_running) || !rdp_mpi_usable()) {
        if (!op->wraps && rdp_mpi_usable())
            status = RDP_MPI(MPI_Op_free, &op->mpi_op);
        rdp_list_append(&dead, &op->link);
        rdp_retired_take_all(&dead);
    } else {
        if (op->wraps)
            rdp_list_append(&dead, &op->link);
        else
            status = rdp_retired_add(op, &dead);
        rdp_retired_sweep(false, &dead);
    }
    release_all(&dead);
    return status;
}
