#include "preload/in_use.h"

#include <pthread.h>
#include <search.h>
#include <stdint.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link holds = RDP_LIST_INIT(holds);
static void *redops_ops; /* a search tree whose keys are the handles themselves */

static const void *key_of(MPI_Op op)
{
    return (const void *)(uintptr_t)op; /* NOLINT(performance-no-int-to-ptr) */
}

static int compare_keys(const void *a, const void *b)
{
    return ((uintptr_t)a > (uintptr_t)b) - ((uintptr_t)a < (uintptr_t)b);
}

/* An op that finds no room here counts as any other, which is slower and as right. */
void rdp_note_op(const MPI_Op *op)
{
    pthread_mutex_lock(&lock);
    tsearch(key_of(*op), &redops_ops, compare_keys);
    pthread_mutex_unlock(&lock);
}

static void leave_key(void *key)
{
    (void)key;
}

void rdp_forget_ops(void)
{
    pthread_mutex_lock(&lock);
    tdestroy(redops_ops, leave_key);
    redops_ops = NULL;
    pthread_mutex_unlock(&lock);
}

void rdp_hold_begin(rdp_hold *hold, MPI_Op op, MPI_Datatype type)
{
    *hold = (rdp_hold){.op = op, .type = type};
    pthread_mutex_lock(&lock);
    hold->is_redops = tfind(key_of(op), &redops_ops, compare_keys) != NULL;
    rdp_list_append(&holds, &hold->link);
    pthread_mutex_unlock(&lock);
}

/* These frees come back through the shim, so they wait again if another thread has a hold. */
void rdp_hold_end(rdp_hold *hold)
{
    pthread_mutex_lock(&lock);
    rdp_list_remove(&hold->link);
    pthread_mutex_unlock(&lock);
    for (int i = 0; i < hold->op_frees; i++)
        PMPI_Op_free(&(MPI_Op){hold->op});
    for (int i = 0; i < hold->type_frees; i++)
        PMPI_Type_free(&(MPI_Datatype){hold->type});
}

/* Leaves the free of whichever handle is not null to a reduction that holds it, if there is one. */
static bool put_off(MPI_Op op, MPI_Datatype type)
{
    bool held = false;
    pthread_mutex_lock(&lock);
    if (op != MPI_OP_NULL)
        tdelete(key_of(op), &redops_ops, compare_keys);
    for (rdp_link *link = holds.next; link != &holds && !held; link = link->next) {
        rdp_hold *hold = RDP_MEMBER(link, rdp_hold, link);
        bool has_op = hold->op == op, has_type = hold->type == type && type != MPI_DATATYPE_NULL;
        hold->op_frees += has_op;
        hold->type_frees += has_type;
        held = has_op || has_type;
    }
    pthread_mutex_unlock(&lock);
    return held;
}

int rdp_free_op(MPI_Op *op, int (*next)(MPI_Op *))
{
    if (!op || !put_off(*op, MPI_DATATYPE_NULL))
        return next(op);
    *op = MPI_OP_NULL;
    return MPI_SUCCESS;
}

int rdp_free_type(MPI_Datatype *type, int (*next)(MPI_Datatype *))
{
    if (!type || !put_off(MPI_OP_NULL, *type))
        return next(type);
    *type = MPI_DATATYPE_NULL;
    return MPI_SUCCESS;
}
