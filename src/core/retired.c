#include "core/retired.h"
#include "core/holds.h"
#include "core/op_index.h"
#include "core/vendor.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

/* A quick sweep gives up after this many looks that find nothing. */
enum { QUICK_MISSES = 8, FIRST_BUCKETS = 64 };

/* Never held across an MPI call that takes the MPI's own big lock: a callback that runs under that
 * lock may free an op. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link retired = RDP_LIST_INIT(retired);
static size_t retired_count;
static size_t held_count, most_held; /* MPI_Ops of ours that are not known to be dead */

/* Freed ops whose MPI_Op must stay, for a persistent request that does not hold it itself. */
static rdp_link kept = RDP_LIST_INIT(kept);
static atomic_size_t kept_count;

/* Some op's index was of a sort that proves nothing, so freed ops wait for MPI_Finalize. */
static atomic_bool no_proofs;

static redop_op *first_buckets[FIRST_BUCKETS];
static redop_op **buckets = first_buckets;
static size_t bucket_count = FIRST_BUCKETS;

static redop_op **bucket_of(int index)
{
    return &buckets[((uint32_t)index * UINT64_C(0x9e3779b97f4a7c15) >> 32) % bucket_count];
}

static void put_in_bucket(redop_op *op)
{
    redop_op **bucket = bucket_of(op->index);
    op->next_in_bucket = *bucket;
    *bucket = op;
}

/* Without memory for more buckets the chains grow, and nothing fails. */
static void grow_buckets(void)
{
    redop_op **larger = calloc(bucket_count * 4, sizeof *larger);
    if (!larger)
        return;
    if (buckets != first_buckets)
        free(buckets);
    buckets = larger;
    bucket_count *= 4;
    for (rdp_link *link = retired.next; link != &retired; link = link->next)
        put_in_bucket(RDP_MEMBER(link, redop_op, link));
}

/* The caller holds the lock, and knows that no op that was freed with this index lives. */
static bool take_index(int index, rdp_link *dead)
{
    bool found = false;
    for (redop_op **place = bucket_of(index); *place;) {
        redop_op *op = *place;
        if (op->index != index) {
            place = &op->next_in_bucket;
            continue;
        }
        *place = op->next_in_bucket;
        rdp_list_remove(&op->link);
        rdp_list_append(dead, &op->link);
        retired_count--;
        held_count--;
        found = true;
    }
    return found;
}

#ifdef OPEN_MPI

/* The index is a place in Open MPI's table of ops, which the op's destructor clears. An ABI wrapper
 * keeps a table of its own, and has the banner of the MPI under it. */
static bool index_shows_death(const redop_op *op)
{
    (void)op;
    return rdp_open_mpi_release() != 0;
}

/* MPI_Op_f2c only reads a table, so it may run under the lock. */
static bool take_if_vacant(int index, rdp_link *dead)
{
    return PMPI_Op_f2c(index) == NULL && take_index(index, dead);
}

static void look_at_freed(int index, rdp_link *dead)
{
    pthread_mutex_lock(&lock);
    take_if_vacant(index, dead);
    pthread_mutex_unlock(&lock);
}

/* Survivors go to the back, so quick sweeps reach every op in turn. */
static void sweep(bool thorough, rdp_link *dead)
{
    pthread_mutex_lock(&lock);
    size_t misses = 0;
    while (misses < retired_count && (thorough || misses < QUICK_MISSES)) {
        rdp_link *oldest = retired.next;
        if (take_if_vacant(RDP_MEMBER(oldest, redop_op, link)->index, dead))
            continue;
        rdp_list_remove(oldest);
        rdp_list_append(&retired, oldest);
        misses++;
    }
    pthread_mutex_unlock(&lock);
}

#else

/* MPICH and all that derive from it make a handle from the object's kind and its slot in a pool, so
 * the handle can come again only with the op's own memory. An ABI wrapper's handles, which it may
 * reuse at any time, are pointers or small numbers. On the standard ABI these MPIs' handles are the
 * ops' addresses, and the index is still the handle of their own ABI. */
static bool index_shows_death(const redop_op *op)
{
    enum { KIND_SHIFT = 26, KIND_MASK = 0xf, KIND_OP = 6, IN_POOL_SHIFT = 31 };
    uint32_t bits = (uint32_t)op->index;
#ifdef MPI_ABI_VERSION
    bool is_mpichs = rdp_derives_from_mpich();
#else
    bool is_mpichs =
        sizeof op->mpi_op == sizeof bits && memcmp(&op->mpi_op, &bits, sizeof bits) == 0;
#endif
    return is_mpichs && bits >> IN_POOL_SHIFT && (bits >> KIND_SHIFT & KIND_MASK) == KIND_OP;
}

static void never_called(void *in, void *inout, int *length, MPI_Datatype *type)
{
    (void)in;
    (void)inout;
    (void)length;
    (void)type;
}

/* MPICH hands out the handle that died last, so the sweep that follows finds it first. */
static void look_at_freed(int index, rdp_link *dead)
{
    (void)index;
    (void)dead;
}

/* Draws handles from MPICH's stack of dead ones, and puts them back in the same order. */
static void probe(size_t allowed_misses, size_t most_hits, rdp_link *dead)
{
    MPI_Op few[2 * QUICK_MISSES];
    size_t capacity = allowed_misses + most_hits;
    MPI_Op *many = capacity > sizeof few / sizeof *few ? malloc(capacity * sizeof *many) : NULL;
    MPI_Op *probes = many ? many : few;
    if (!many)
        capacity = sizeof few / sizeof *few;

    size_t drawn = 0, misses = 0;
    bool any_left = true;
    while (any_left && drawn < capacity && misses < allowed_misses &&
           PMPI_Op_create(never_called, 1, &probes[drawn]) == MPI_SUCCESS) {
        int index = rdp_op_index(probes[drawn++]);
        pthread_mutex_lock(&lock);
        misses += !take_index(index, dead);
        any_left = retired_count > 0;
        pthread_mutex_unlock(&lock);
    }
    /* A probe that MPI will not take back is only a handle that stays out of use. */
    while (drawn > 0)
        (void)PMPI_Op_free(&probes[--drawn]);
    free(many);
}

/* Other dead handles can bury ours, so now and then a sweep goes deep. The quick sweeps since the
 * last one pay for it. The depth doubles while nothing turns up, to get under the program's own. */
static void sweep(bool thorough, rdp_link *dead)
{
    static size_t credit, extra_depth = 64;
    pthread_mutex_lock(&lock);
    size_t waiting = retired_count;
    size_t depth = most_held + extra_depth;
    bool deep = waiting > 0 && (thorough || ++credit >= depth);
    if (deep)
        credit = 0;
    pthread_mutex_unlock(&lock);
    if (waiting == 0)
        return;
    probe(deep ? depth : QUICK_MISSES, waiting, dead);
    if (deep && !thorough) {
        pthread_mutex_lock(&lock);
        if (retired_count >= waiting && extra_depth < 4096)
            extra_depth *= 2;
        pthread_mutex_unlock(&lock);
    }
}

#endif

void rdp_retired_note_created(redop_op *op, rdp_link *dead)
{
    op->index = rdp_op_index(op->mpi_op);
    if (!index_shows_death(op))
        no_proofs = true;
    pthread_mutex_lock(&lock);
    if (!no_proofs)
        take_index(op->index, dead);
    if (++held_count > most_held)
        most_held = held_count;
    pthread_mutex_unlock(&lock);
}

static int retire(redop_op *op, rdp_link *dead)
{
    MPI_Op mpi_op = op->mpi_op;
    int index = op->index;
    /* Listed first, so that a thread that is given the index next finds it. */
    pthread_mutex_lock(&lock);
    if (retired_count >= bucket_count)
        grow_buckets();
    rdp_list_append(&retired, &op->link);
    put_in_bucket(op);
    retired_count++;
    pthread_mutex_unlock(&lock);
    int status = RDP_MPI(MPI_Op_free, &mpi_op);
    if (!status && !no_proofs)
        look_at_freed(index, dead);
    return status;
}

/* An unknown MPI behind the standard ABI may forget, as Open MPI does, to hold the op of a
 * persistent request. */
static bool must_stay(const redop_op *op)
{
#ifdef MPI_ABI_VERSION
    if (no_proofs)
        return true;
#endif
    return rdp_holds_any(op->index);
}

static void keep(redop_op *op)
{
    pthread_mutex_lock(&lock);
    rdp_list_append(&kept, &op->link);
    kept_count++;
    pthread_mutex_unlock(&lock);
}

static redop_op *take_oldest_kept(void)
{
    pthread_mutex_lock(&lock);
    redop_op *op = kept_count > 0 ? RDP_MEMBER(kept.next, redop_op, link) : NULL;
    if (op) {
        rdp_list_remove(&op->link);
        kept_count--;
    }
    pthread_mutex_unlock(&lock);
    return op;
}

/* An op that MPI will not free stays until MPI_Finalize, and its redop_free has long returned. */
static void retire_unheld(bool thorough, rdp_link *dead)
{
    size_t misses = 0;
    for (redop_op *op;
         misses < kept_count && (thorough || misses < QUICK_MISSES) && (op = take_oldest_kept());) {
        if (must_stay(op)) {
            keep(op);
            misses++;
        } else {
            (void)retire(op, dead);
        }
    }
}

int rdp_retired_add(redop_op *op, rdp_link *dead)
{
    if (!must_stay(op))
        return retire(op, dead);
    keep(op);
    return REDOP_SUCCESS;
}

void rdp_retired_sweep(bool thorough, rdp_link *dead)
{
    retire_unheld(thorough, dead);
    if (!no_proofs)
        sweep(thorough, dead);
}

void rdp_retired_take_all(rdp_link *dead)
{
    for (redop_op *op; (op = take_oldest_kept());)
        rdp_list_append(dead, &op->link);
    pthread_mutex_lock(&lock);
    while (retired_count > 0)
        take_index(RDP_MEMBER(retired.next, redop_op, link)->index, dead);
    pthread_mutex_unlock(&lock);
}
