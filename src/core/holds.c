/* Open MPI's Fortran indices are small and dense, so they index arrays here. It clears a request's
 * index when the request is freed, and gives 0 to MPI_REQUEST_NULL, so 0 ends a chain. */
#include "core/holds.h"

#ifdef OPEN_MPI

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

typedef struct hold {
    MPI_Request request;
    int op; /* 0 for no hold */
    int previous, next;
} hold;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static hold *holds; /* by request */
static int *chains; /* by op: the first of its requests */
static size_t hold_count, chain_count;
static atomic_bool any_added;
static atomic_bool one_unrecorded; /* for want of memory, so any op may be in use */

/* The array with room for index and zeros in its new part, or NULL with the old one intact. */
static void *with_room(void *array, size_t *count, size_t size, int index)
{
    if ((size_t)index < *count)
        return array;
    size_t larger_count = 2 * (size_t)index + 64;
    char *larger = realloc(array, larger_count * size);
    if (larger) {
        memset(larger + *count * size, 0, (larger_count - *count) * size);
        *count = larger_count;
    }
    return larger;
}

static void drop(int index)
{
    hold *h = &holds[index];
    if (h->op == 0)
        return;
    *(h->previous ? &holds[h->previous].next : &chains[h->op]) = h->next;
    holds[h->next].previous = h->previous;
    h->op = 0;
}

static bool record(MPI_Request request, int index, int op)
{
    hold *more_holds = with_room(holds, &hold_count, sizeof *holds, index);
    if (!more_holds)
        return false;
    holds = more_holds;
    int *more_chains = with_room(chains, &chain_count, sizeof *chains, op);
    if (!more_chains)
        return false;
    chains = more_chains;

    drop(index); /* the request that had this index is gone */
    holds[index] = (hold){request, op, 0, chains[op]};
    holds[chains[op]].previous = index;
    chains[op] = index;
    return true;
}

void rdp_holds_add(MPI_Request request, MPI_Op op)
{
    int index = PMPI_Request_c2f(request), op_index = PMPI_Op_c2f(op);
    pthread_mutex_lock(&lock);
    if (index <= 0 || op_index <= 0 || !record(request, index, op_index))
        one_unrecorded = true;
    any_added = true;
    pthread_mutex_unlock(&lock);
}

bool rdp_holds_any(int op)
{
    if (!any_added || one_unrecorded)
        return one_unrecorded;
    pthread_mutex_lock(&lock);
    bool held = false;
    /* MPI_Request_f2c only reads a table, so it may run under the lock. */
    while (!held && (size_t)op < chain_count && chains[op] != 0) {
        held = PMPI_Request_f2c(chains[op]) == holds[chains[op]].request;
        if (!held)
            drop(chains[op]);
    }
    pthread_mutex_unlock(&lock);
    return held;
}

#else

bool rdp_holds_any(int op)
{
    (void)op;
    return false;
}

#endif
