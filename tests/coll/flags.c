/* The node's real algorithms under ThreadSanitizer, with threads for ranks. It reports any data
 * that is read or reused without an acquire and a release between. MPI is never started. */
#include "coll/model.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_RANKS = 6, MAX_COUNT = 2100, TRIALS = 150 };

static int ranks;
static char *rings;

/* Stands for one segment from redop_alloc. */
static struct {
    uint64_t in[MAX_RANKS][MAX_RANKS * MAX_COUNT], out[MAX_RANKS][MAX_COUNT];
} shared;

rdp_place rdp_place_of(rdp_views *views, const void *pointer, size_t bytes)
{
    (void)views;
    (void)bytes;
    uint64_t offset = (uintptr_t)pointer - (uintptr_t)&shared;
    return (rdp_place){offset < sizeof shared, offset};
}

char *rdp_place_address(rdp_views *views, rdp_place place)
{
    (void)views;
    return (char *)&shared + place.offset;
}

bool rdp_mpi_usable(void)
{
    return false;
}

static int add(const void *left, const void *right, void *out, size_t count, size_t size,
               const void *state)
{
    (void)size;
    (void)state;
    for (size_t i = 0; i < count; i++)
        ((uint64_t *)out)[i] = ((const uint64_t *)left)[i] + ((const uint64_t *)right)[i];
    return 0;
}

static void run_trial(rdp_node *node, rdp_folder *folder, unsigned trial, uint64_t *own_input)
{
    int rank = node->ring.rank;
    unsigned seed = trial;
    rdp_node_plan plan = {rand_r(&seed) % 3, 1 + rand_r(&seed) % (MAX_COUNT >> trial % 3 * 4), 8, 0,
                          0};
    rdp_plan_node(&plan, ranks, rand_r(&seed) % RDP_NODE_ALGORITHMS);
    int root = plan.collective == RDP_REDUCE ? rand_r(&seed) % ranks : 0,
        sharing = rand_r(&seed) % 4;
    bool scatters = plan.collective == RDP_REDUCE_SCATTER_BLOCK;
    uint64_t *in = sharing == 0 || (sharing == 1 && rank % 2) ? shared.in[rank] : own_input;
    uint64_t *out = plan.collective != RDP_REDUCE || rank == root ? shared.out[rank] : NULL;
    for (size_t i = 0; i < plan.count * (size_t)(scatters ? ranks : 1); i++)
        in[i] = (i + trial) << (8 * rank);

    /* Short chunks, so that the rings wrap round often. */
    rdp_job job = {plan.collective,     root,   (char *)in, (char *)out, plan.count,
                   1 + plan.count / 40, folder, {0, 0}};
    if (!rdp_node_try_in_place(node, &job))
        rdp_node_run(node, &job, plan.algorithm);

    for (size_t i = 0; out && i < plan.count; i++) {
        uint64_t expected = 0;
        for (int each = 0; each < ranks; each++)
            expected += (i + (scatters ? (size_t)rank * plan.count : 0) + trial) << (8 * each);
        if (out[i] != expected) {
            printf("trial %u on %d ranks: wrong at %zu\n", trial, ranks, i);
            exit(EXIT_FAILURE);
        }
    }
}

static void *act_as_rank(void *rank)
{
    uint64_t finished_by[MAX_RANKS] = {0}, input[MAX_RANKS * MAX_COUNT], scratch[MAX_COUNT];
    const char *sources[2 * MAX_RANKS];
    rdp_idler idler = {0, MPI_REQUEST_NULL};
    rdp_node node = {.sources = sources};
    rdp_ring_init(&node.ring, rings, (int)(intptr_t)rank, ranks, finished_by, &idler);
    redop_op op = {0};
    rdp_folder folder = {.op = &op, .size = 8, .loop = add, .scratch = (char *)scratch};
    for (unsigned trial = 0; trial < TRIALS; trial++)
        run_trial(&node, &folder, trial, input);
    return NULL;
}

int main(void)
{
    for (ranks = 2; ranks <= MAX_RANKS; ranks += 4) {
        rings = aligned_alloc(4096, (size_t)ranks * RDP_RING_BYTES);
        memset(rings, 0, (size_t)ranks * RDP_RING_BYTES);
        pthread_t threads[MAX_RANKS] = {0};
        for (intptr_t rank = 0; rank < ranks; rank++)
            pthread_create(&threads[rank], NULL, act_as_rank, (void *)rank);
        for (int rank = 0; rank < ranks; rank++)
            pthread_join(threads[rank], NULL);
        free(rings);
    }
    return EXIT_SUCCESS;
}
