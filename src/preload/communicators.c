/* A record hangs on its communicator as an attribute. Watching MPI_Comm_free would not do: a free
 * through dlsym goes unseen, the handle comes back on some ranks only, and
 * ranks whose counts differ would take different paths and hang. */
#include "preload/communicators.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>

_Atomic(rdp_record *) rdp_record_slots[1 << RDP_SLOT_BITS];

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_record *spares, *newest;
static atomic_int key = MPI_KEYVAL_INVALID, world_key = MPI_KEYVAL_INVALID;
static atomic_bool closed;
static _Thread_local rdp_ending *innermost_ending;

static int on_delete(MPI_Comm comm, int keyval, void *value, void *unused)
{
    (void)comm, (void)keyval, (void)unused;
    rdp_record *record = value;
    record->comm = MPI_COMM_NULL;
    if (!closed)
        rdp_engine_settle(record->team);
    rdp_team_release(record->team);
    record->team = NULL;
    pthread_mutex_lock(&lock);
    record->next_spare = spares;
    spares = record;
    pthread_mutex_unlock(&lock);
    return MPI_SUCCESS;
}

/* No record is found from now on. */
static void close_all(void)
{
    closed = true;
    for (size_t i = 0; i < sizeof rdp_record_slots / sizeof *rdp_record_slots; i++)
        rdp_record_slots[i] = NULL;
}

static rdp_record *take_spare(void)
{
    pthread_mutex_lock(&lock);
    rdp_record *record = spares;
    if (record) {
        spares = record->next_spare;
    } else if ((record = calloc(1, sizeof *record))) {
        record->older = newest;
        newest = record;
    }
    pthread_mutex_unlock(&lock);
    return record;
}

/* Leaves the key invalid while MPI does not run. */
static int make_key(atomic_int *kept, MPI_Comm_delete_attr_function *callback)
{
    if (*kept != MPI_KEYVAL_INVALID || !rdp_mpi_usable())
        return MPI_SUCCESS;
    int made, none = MPI_KEYVAL_INVALID;
    int result = PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &made, NULL);
    if (result == MPI_SUCCESS && !atomic_compare_exchange_strong(kept, &none, made))
        PMPI_Comm_free_keyval(&made);
    /* A session may close inside MPI_Finalize, or end the world as Intel MPI's last does. */
    rdp_at_finalize(RDP_STAGE_OPS, close_all);
    return result;
}

static int attach(MPI_Comm comm, rdp_record **attached)
{
    rdp_record *record = take_spare();
    if (!record)
        return rdp_raise_on(comm, MPI_ERR_NO_MEM);
    int inter;
    PMPI_Comm_test_inter(comm, &inter);
    PMPI_Comm_rank(comm, &record->rank);
    PMPI_Comm_size(comm, &record->size);
    record->refused = inter || record->size == 1;
    record->credit = comm == MPI_COMM_WORLD ? RDP_CREDIT_NEEDED : 0;
    record->comm = comm;
    int result = PMPI_Comm_set_attr(comm, key, record);
    if (result == MPI_SUCCESS)
        *attached = record;
    else
        on_delete(comm, key, record, NULL);
    return result;
}

static bool is_ending(MPI_Comm comm)
{
    const rdp_ending *ending = innermost_ending;
    while (ending && ending->comm != comm)
        ending = ending->outer;
    return ending != NULL;
}

int rdp_record_find(MPI_Comm comm, rdp_record **found)
{
    *found = NULL;
    if (closed || RDP_IS_NULL(comm, MPI_COMM_NULL) || comm == MPI_COMM_SELF || is_ending(comm))
        return MPI_SUCCESS;
    int result = make_key(&key, on_delete);
    if (key == MPI_KEYVAL_INVALID)
        return result;
    int present;
    result = PMPI_Comm_get_attr(comm, key, found, &present);
    if (result == MPI_SUCCESS && !present)
        result = attach(comm, found);
    if (result == MPI_SUCCESS)
        atomic_store_explicit(rdp_record_slot(comm), *found, memory_order_release);
    return result;
}

void rdp_ending_begin(rdp_ending *ending, MPI_Comm comm)
{
    *ending = (rdp_ending){comm, innermost_ending};
    innermost_ending = ending;
    if (rdp_record_recall(comm))
        atomic_store_explicit(rdp_record_slot(comm), NULL, memory_order_relaxed);
}

void rdp_ending_finish(const rdp_ending *ending)
{
    innermost_ending = ending->outer;
}

/* MPI calls no callback for the communicators that the program has not freed. */
void rdp_communicators_forget(void)
{
    close_all();
    for (rdp_record *record = newest; record; record = record->older) {
        record->pairings.known = record->pairings.next = 0;
        if (record->comm != MPI_COMM_NULL)
            on_delete(record->comm, key, record, NULL);
    }
    key = world_key = MPI_KEYVAL_INVALID;
    closed = false;
}

static int on_world_end(MPI_Comm comm, int keyval, void *value, void *unused)
{
    (void)comm, (void)keyval, (void)value, (void)unused;
    close_all();
    return MPI_SUCCESS;
}

/* The world's newest attribute goes first, and after all of MPI_COMM_SELF's. */
void rdp_communicators_close_soon(void)
{
    if (world_key != MPI_KEYVAL_INVALID)
        return;
    for (rdp_record *record = newest; record; record = record->older)
        rdp_engine_settle(record->team);
    if (rdp_world_usable())
        make_key(&world_key, on_world_end);
    if (world_key == MPI_KEYVAL_INVALID ||
        PMPI_Comm_set_attr(MPI_COMM_WORLD, world_key, NULL) != MPI_SUCCESS)
        close_all();
}
