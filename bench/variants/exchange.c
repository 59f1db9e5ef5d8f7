#include "exchange.h"
#include "support/failure.h"

#include <sched.h>
#include <stdatomic.h>
#include <string.h>

/* Processors fetch lines in pairs. */
enum { LINE_PAIR_BYTES = 128, SPINS_BEFORE_YIELD = 4096 };

/* A rank has two and uses them in turn, since it may be one call ahead of a reader. */
typedef struct {
    double value;
    _Atomic uint64_t call;
} mailbox;

static MPI_Win window = MPI_WIN_NULL;
static char *mailboxes;

static uint64_t calls;

static mailbox *mailbox_of(int rank, uint64_t call, bool packed)
{
    /* Two ranks are fastest in one line: fetching it to write brings the other's value along. */
    if (packed && world_size == 2)
        return (mailbox *)(mailboxes + 2 * LINE_PAIR_BYTES) + 2 * rank + call % 2;
    return (mailbox *)(mailboxes + (size_t)rank * LINE_PAIR_BYTES) + call % 2;
}

bool open_exchange(contender *self)
{
    if (window != MPI_WIN_NULL)
        return true;
    MPI_Comm node;
    int node_size;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
    MPI_Comm_size(node, &node_size);
    MPI_Comm_free(&node);
    if (node_size != world_size)
        return fail("the variant %s needs all ranks on one node", self->name);

    MPI_Aint bytes = world_rank == 0 ? (world_size + 2) * LINE_PAIR_BYTES : 0;
    int unit;
    MPI_Win_allocate_shared(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &mailboxes, &window);
    MPI_Win_shared_query(window, 0, &bytes, &unit, &mailboxes);
    mailboxes += -(uintptr_t)mailboxes % LINE_PAIR_BYTES;
    for (int packed = 0; packed <= 1; packed++)
        memset(mailbox_of(world_rank, 0, packed), 0, 2 * sizeof(mailbox));
    PMPI_Barrier(MPI_COMM_WORLD);
    return true;
}

void close_exchange(void)
{
    if (window != MPI_WIN_NULL)
        MPI_Win_free(&window);
}

/* The pause leaves the line with its writer for longer, which is faster than a bare spin. */
static double receive(const mailbox *box, uint64_t call)
{
    for (unsigned spins = 1; atomic_load_explicit(&box->call, memory_order_acquire) != call;
         spins++) {
#ifdef __x86_64__
        __builtin_ia32_pause();
#endif
        if (spins % SPINS_BEFORE_YIELD == 0)
            sched_yield();
    }
    return box->value;
}

static inline void exchange(const void *send, void *recv, bool packed)
{
    uint64_t call = ++calls;
    double mine = *(const double *)(send == MPI_IN_PLACE ? recv : send), sum = 0;
    mailbox *own = mailbox_of(world_rank, call, packed);
    own->value = mine;
    atomic_store_explicit(&own->call, call, memory_order_release);
    for (int rank = 0; rank < world_size; rank++)
        sum += rank == world_rank ? mine : receive(mailbox_of(rank, call, packed), call);
    *(double *)recv = sum;
}

static void exchange_packed(contender *self, const void *send, void *recv, int count)
{
    (void)self, (void)count;
    exchange(send, recv, true);
}

static void exchange_lines(contender *self, const void *send, void *recv, int count)
{
    (void)self, (void)count;
    exchange(send, recv, false);
}

const call_steps exchange_steps = {.start = exchange_packed};
const call_steps line_each_steps = {.start = exchange_lines};
