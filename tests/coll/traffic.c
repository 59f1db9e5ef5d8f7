/* Counts the real messages between nodes, and compares them with docs/algorithms.md. It prints the
 * counts too. */
#include "trial.h"

#include <stdio.h>

enum { TRANSFERS, SENT, RECEIVED, COUNTERS };
static long counted[COUNTERS], sent_to[32];

int MPI_Isend(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    /* An envelope of two words opens each transfer, with its data or before it. */
    static bool data_is_next;
    bool is_envelope = !data_is_next;
    data_is_next = is_envelope && ((const uint64_t *)buffer)[1] != 0;
    int bytes = count - (is_envelope ? 16 : 0);
    counted[TRANSFERS] += is_envelope;
    counted[SENT] += bytes;
    sent_to[to] += bytes;
    return PMPI_Isend(buffer, count, type, to, tag, comm, request);
}

struct traffic {
    long most[COUNTERS], all[COUNTERS];
};

static struct traffic measure(enum collective collective, long bytes, MPI_Comm comm, int ranks)
{
    memset(counted, 0, sizeof counted);
    memset(sent_to, 0, sizeof sent_to);
    trial_run(&(struct trial){.collective = collective,
                              .op = AFFINE_KERNEL,
                              .count = (size_t)bytes / 8,
                              .root = ranks / 3},
              comm);
    struct traffic traffic;
    MPI_Reduce_scatter_block(sent_to, &counted[RECEIVED], 1, MPI_LONG, MPI_SUM, comm);
    MPI_Allreduce(counted, traffic.most, COUNTERS, MPI_LONG, MPI_MAX, comm);
    MPI_Allreduce(counted, traffic.all, COUNTERS, MPI_LONG, MPI_SUM, comm);
    if (world_rank == 0)
        printf("%2d nodes, %-9s of %6ld B: a rank sends at most %2ld times and %.3f vectors, "
               "and receives %.3f\n",
               ranks, collective == REDUCE ? "reduce" : "allreduce", bytes, traffic.most[TRANSFERS],
               (double)traffic.most[SENT] / (double)bytes,
               (double)traffic.most[RECEIVED] / (double)bytes);
    return traffic;
}

/* A short message goes through few, wide steps. */
static void check_short_traffic(MPI_Comm comm, int ranks, long most_sends)
{
    struct traffic tree = measure(REDUCE, 8, comm, ranks);
    ck_assert_int_eq(tree.all[TRANSFERS], ranks - 1);
    ck_assert_int_eq(tree.most[TRANSFERS], 1);
    ck_assert_int_eq(measure(ALLREDUCE, 8, comm, ranks).most[TRANSFERS], most_sends);
}

static void check_long_traffic(MPI_Comm comm, int ranks)
{
    long n = 256 << 10, least = 2 * n * (ranks - 1) / ranks;
    struct traffic to_all = measure(ALLREDUCE, n, comm, ranks);
    ck_assert_int_eq(to_all.all[SENT], 2 * n * (ranks - 1));
    /* Slices are whole elements. */
    ck_assert_int_le(to_all.most[SENT], least + 8L * ranks);
    ck_assert_int_le(to_all.most[RECEIVED], least + 8L * ranks);
    ck_assert_int_le(measure(REDUCE, n, comm, ranks).most[RECEIVED], 2 * n);
}

TEST(messages_and_bytes_match_the_model)
{
    static const int node_counts[] = {2, 3, 4, 7, 8, 17, 32};
    static const long short_sends[] = {1, 2, 3, 6, 7, 7, 10};
    for (size_t i = 0; i < sizeof node_counts / sizeof *node_counts; i++) {
        int ranks = node_counts[i];
        MPI_Comm part = MPI_COMM_NULL;
        if (ranks <= world_size)
            MPI_Comm_split(MPI_COMM_WORLD, world_rank < ranks ? 0 : MPI_UNDEFINED, 0, &part);
        if (part == MPI_COMM_NULL)
            continue;
        MPI_Comm comm = comm_with(part, "REDOP_SHARED_MEMORY=0");
        check_short_traffic(comm, ranks, short_sends[i]);
        check_long_traffic(comm, ranks);
        MPI_Comm_free(&comm);
        MPI_Comm_free(&part);
    }
}

/* More ranks than the other tests have: deeper trees, and the rings' largest slots. */
TEST(a_large_node_reduces_in_order)
{
    for (const char *const *path = every_path; path < every_path + 5; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        for (int collective = 0; collective < IREDUCE; collective++)
            trial_run(&(struct trial){.collective = collective,
                                      .op = AFFINE_KERNEL,
                                      .count = is_scatter(collective) ? 300 : 3000,
                                      .root = world_size * 2 / 3},
                      comm);
        MPI_Comm_free(&comm);
    }
}
