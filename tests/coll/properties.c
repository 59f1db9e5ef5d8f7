/* Random reductions against a serial fold. TEST_SEED and TEST_ROUNDS make a longer soak. */
#include "trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_BYTES = 3 << 19 };

static uint64_t setting(const char *name, uint64_t usual)
{
    const char *text = getenv(name);
    return text ? strtoull(text, NULL, 10) : usual;
}

static size_t below(uint64_t *seed, size_t limit)
{
    return harness_random(seed) % limit;
}

/* shared: the same numbers on every rank. own: this rank's. */
static void random_trial(uint64_t *shared, uint64_t *own, MPI_Comm comm, char *memory[2])
{
    int ranks;
    MPI_Comm_size(comm, &ranks);
    struct trial trial = {.count = 1};
    trial.collective = (enum collective)below(shared, COLLECTIVE_COUNT);
    trial.op = (enum op_kind)below(shared, OP_KIND_COUNT);
    trial.maps = 1 + below(shared, (size_t)1 << below(shared, 15));
    trial.root = (int)below(shared, (size_t)ranks);
    trial.seed = harness_random(shared);
    trial.in_place = below(shared, 3) == 0;
    size_t each = trial_bytes(&trial, ranks) - trial_bytes(&(struct trial){.count = 0}, ranks);
    size_t most = (MAX_BYTES - 128) / each;
    trial.count = below(shared, 1 + (most >> below(shared, 4) * below(shared, 7)));

    /* No rank, every rank or some ranks have buffers from redop_alloc. */
    size_t sharing = below(shared, 4);
    if (sharing == 1 || (sharing == 2 && below(own, 2)))
        trial.send_memory = memory[0];
    if (sharing == 1 || (sharing == 2 && below(own, 2)))
        trial.recv_memory = memory[1];
    trial.misalignment = below(own, 4) == 0 ? below(own, 64) : 0;
    if (below(own, 8) == 0)
        usleep((useconds_t)below(own, 300));
    trial_run(&trial, comm);
}

static void run_layout(uint64_t *shared, uint64_t *own, int ranks, const char *settings,
                       char *memory[2])
{
    /* The ranks' order is shuffled, and those left out go on to the next layout. */
    MPI_Comm part;
    int key = (int)below(own, 1000);
    MPI_Comm_split(MPI_COMM_WORLD, world_rank < ranks ? 0 : MPI_UNDEFINED, key, &part);
    uint64_t seed = harness_random(shared);
    if (part == MPI_COMM_NULL)
        return;
    MPI_Comm comm = comm_with(part, settings);
    for (int i = 0; i < 24; i++)
        random_trial(&seed, own, comm, memory);
    MPI_Comm_free(&comm);
    MPI_Comm_free(&part);
}

TEST(random_reductions_equal_a_serial_fold)
{
    static const char *const node[] = {"auto", "tree", "chain", "exchange", "slices"};
    static const char *const network[] = {"auto", "tree", "halving", "chain", "slices", "wide"};
    uint64_t shared = setting("TEST_SEED", 1), own = shared + 1000 * (uint64_t)(world_rank + 1);
    char *memory[2];
    for (int i = 0; i < 2; i++)
        EXPECT_OK(redop_alloc(MAX_BYTES, MPI_COMM_WORLD, &memory[i]));

    for (const char *const *path = every_path; *path; path++)
        run_layout(&shared, &own, world_size, *path, memory);
    uint64_t rounds = setting("TEST_ROUNDS", 3) * (uint64_t)world_size;
    for (uint64_t round = 0; round < rounds; round++) {
        int ranks = 1 + (int)(round % (uint64_t)world_size);
        size_t node_size = below(&shared, 3) ? 1 + below(&shared, 4) : 99;
        size_t choice = below(&shared, 180);
        char settings[160];
        snprintf(settings, sizeof settings,
                 "REDOP_NODE_SIZE=%zu REDOP_NODE_PLACEMENT=%s REDOP_NODE_ALGORITHM=%s "
                 "REDOP_NETWORK_ALGORITHM=%s",
                 node_size, choice % 2 ? "block" : "round-robin", node[choice % 5],
                 network[choice / 30]);
        run_layout(&shared, &own, ranks, settings, memory);
    }
    for (int i = 0; i < 2; i++)
        EXPECT_OK(redop_dealloc(memory[i]));
}

TEST(a_vector_of_more_segments_than_lanes)
{
    for (const char *const *path = every_path + 5; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        trial_run(&(struct trial){.collective = ALLREDUCE,
                                  .op = AFFINE_CLOSURE,
                                  .count = 340000,
                                  .in_place = (path - every_path) % 2},
                  comm);
        MPI_Comm_free(&comm);
    }
}

TEST(rank_order_holds_at_every_root)
{
    for (const char *const *path = every_path; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        for (int root = 0; root < world_size; root++)
            for (size_t count = 1; count < 5000; count *= 70)
                trial_run(&(struct trial){.collective = REDUCE,
                                          .op = root % 2 ? AFFINE_KERNEL : AFFINE_CLOSURE,
                                          .count = count,
                                          .root = root,
                                          .in_place = count == 70},
                          comm);
        MPI_Comm_free(&comm);
    }
}
