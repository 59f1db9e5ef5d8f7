/* Seeded merges of many sizes on every path, against what each rank works out by itself. */
#include "common.h"

enum { ROUNDS = 12, LONGEST = 3 << 20, KEYS = 60000 };

static size_t below(uint64_t *seed, size_t limit)
{
    return harness_random(seed) % limit;
}

/* Near each size at which a value travels in another way. */
static size_t some_size(uint64_t *seed)
{
    static const size_t edges[] = {0, 0, 80, 2016, 32736, 100000, 1280 << 10};
    size_t edge = edges[below(seed, sizeof edges / sizeof *edges)];
    return edge ? edge - 2 + below(seed, 5) : below(seed, 2) * below(seed, 50);
}

static int some_root(uint64_t *seed)
{
    return below(seed, 2) ? -1 : (int)below(seed, (size_t)world_size);
}

TEST(values_of_any_size_are_merged_in_rank_order)
{
    char *all = malloc((size_t)world_size * LONGEST), *memory[2] = {malloc(LONGEST)};
    EXPECT_OK(redop_alloc(LONGEST, MPI_COMM_SELF, &memory[1]));
    for (size_t i = 0; i < (size_t)world_size * LONGEST / 2; i++)
        all[i] = (char)(i * 2654435761U >> 13);
    uint64_t seed = 1;
    for (const char *const *path = merge_paths; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        for (int round = 0; round < ROUNDS; round++) {
            size_t total = 0, start = 0, size = 0;
            char *send = NULL;
            bool are_short = round % 3 == 0;
            for (int rank = 0; rank < world_size; rank++) {
                size_t length = some_size(&seed) % (are_short ? 90 : LONGEST);
                char *place = memory[below(&seed, 2)] + below(&seed, 2) * 3;
                if (rank == world_rank) {
                    send = place;
                    start = total;
                    size = length;
                }
                total += length;
            }
            redop_op *op;
            EXPECT_OK(redop_create_merge(concatenate, NULL, NULL, round % 2 ? REDOP_PURE : 0, &op));
            expect_merged(size ? memcpy(send, all + start, size) : NULL, size, op, some_root(&seed),
                          comm, all, total);
            redop_free(&op);
        }
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 3000}, comm);
        MPI_Comm_free(&comm);
    }
    EXPECT_OK(redop_dealloc(memory[1]));
    free(memory[0]);
    free(all);
}

enum kind {
    SIGNED_UNION,
    UNION,
    SIGNED_INTERSECTION,
    INTERSECTION,
    DOUBLE_SUM,
    INTEGER_SUM,
    KINDS
};

static redop_op *make_sorted_op(enum kind kind)
{
    redop_op *op;
    redop_type ids = kind % 2 ? REDOP_TYPE_UINT64 : REDOP_TYPE_INT64;
    if (kind >= DOUBLE_SUM)
        EXPECT_OK(redop_create_sparse_sum(kind == DOUBLE_SUM ? REDOP_TYPE_DOUBLE : REDOP_TYPE_INT64,
                                          &op));
    else
        EXPECT_OK((kind <= UNION ? redop_create_union : redop_create_intersection)(ids, &op));
    return op;
}

/* Keys span the whole range, so signed and unsigned orders differ. */
static uint64_t *put_entry(enum kind kind, size_t position, int64_t value, uint64_t *to)
{
    bool is_signed = kind != UNION && kind != INTERSECTION;
    *to++ = (position == KEYS - 1 ? UINT64_MAX : position * (UINT64_MAX / KEYS)) ^
            (uint64_t)is_signed << 63;
    double number = value ? (double)value / 4 : 0;
    if (kind >= DOUBLE_SUM)
        memcpy(to++, kind == DOUBLE_SUM ? (void *)&number : (void *)&value, sizeof *to);
    return to;
}

/* Each rank has a run of the keys, at some density. The reference is a dense array. */
static void try_sorted(enum kind kind, uint64_t *seed, bool are_short, MPI_Comm comm)
{
    static int64_t sums[KEYS], holders[KEYS];
    static uint64_t own[2 * KEYS], expected[2 * KEYS];
    uint64_t *own_end = own, *expected_end = expected;
    memset(sums, 0, sizeof sums);
    memset(holders, 0, sizeof holders);
    bool intersects = kind == INTERSECTION || kind == SIGNED_INTERSECTION;
    for (int rank = 0; rank < world_size; rank++) {
        size_t first = below(seed, 2) * below(seed, KEYS / 3);
        size_t end = KEYS - below(seed, 2) * below(seed, KEYS / 2);
        size_t sixteenths = intersects ? 14 + below(seed, 3) : below(seed, 17);
        size_t stride = are_short || below(seed, 5) == 0 ? 200 : 1;
        for (size_t i = first - first % stride; i < end; i += stride) {
            uint64_t draw = harness_random(seed);
            int64_t value = (int64_t)(draw >> 56) - 128;
            if (draw % 16 >= sixteenths)
                continue;
            holders[i]++;
            sums[i] += value;
            if (rank == world_rank)
                own_end = put_entry(kind, i, value, own_end);
        }
    }
    for (size_t i = 0; i < KEYS; i++)
        if (holders[i] >= (intersects ? world_size : 1))
            expected_end = put_entry(kind, i, sums[i], expected_end);
    redop_op *op = make_sorted_op(kind);
    expect_merged(own, (size_t)(own_end - own) * sizeof *own, op, some_root(seed), comm, expected,
                  (size_t)(expected_end - expected) * sizeof *expected);
    redop_free(&op);
}

TEST(sets_and_sparse_sums_match_a_dense_reference)
{
    uint64_t seed = 2;
    for (const char *const *path = merge_paths; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        for (int round = 0; round < 3 * KINDS; round++)
            try_sorted(round % KINDS, &seed, round < KINDS, comm);
        MPI_Comm_free(&comm);
    }
}

/* A call like the one before takes a shorter way, which it leaves when a value is long. */
TEST(repeated_calls_change_their_sizes)
{
    enum { MOST = 3000 };
    static _Alignas(max_align_t) char own[MOST];
    char *all = malloc((size_t)world_size * MOST);
    uint64_t seed = 4;
    for (int kind = 0; kind < 3; kind++) {
        redop_op *op;
        EXPECT_OK(redop_create_merge(concatenate, NULL, NULL, kind == 1 ? REDOP_PURE : 0, &op));
        for (int round = 0; round < 150; round++) {
            size_t total = 0, size = 0, limit = (size_t[]){2, 30, 90, 1100, MOST}[below(&seed, 5)];
            for (int rank = 0; rank < world_size; rank++) {
                size_t length = below(&seed, limit);
                memset(all + total, round + rank, length);
                size = rank == world_rank ? length : size;
                total += length;
            }
            expect_merged(memset(own, round + world_rank, size), size, op,
                          kind == 2 ? world_size / 2 : -1, MPI_COMM_WORLD, all, total);
        }
        redop_free(&op);
    }
    free(all);
}

TEST(a_lone_minus_zero_keeps_its_sign)
{
    redop_sparse_double own[] = {{world_rank, -0.0}, {99, -0.0}}, expected[100];
    for (int i = 0; i <= world_size; i++)
        expected[i] = (redop_sparse_double){i < world_size ? i : 99, -0.0};
    redop_op *op = make_sorted_op(DOUBLE_SUM);
    expect_merged(own, sizeof own, op, -1, MPI_COMM_WORLD, expected,
                  (size_t)(world_size + 1) * sizeof *expected);
    redop_free(&op);
}

/* Keeps the left entry of two with one key, and signs it with the rank that did so. */
static int keep_left_and_sign(const void *left, size_t left_size, const void *right,
                              size_t right_size, redop_output *out, void *calls)
{
    int64_t(*to)[3];
    size_t size = left_size ? left_size : right_size;
    int status = redop_output_resize(out, size, &to);
    if (!status)
        memcpy(to, left_size ? left : right, size);
    for (size_t i = 0; !status && i < size / sizeof *to; i++)
        to[i][2] = world_rank;
    *(size_t *)calls += size;
    return status;
}

TEST(all_ranks_get_the_same_bytes_from_a_merge_that_is_not_pure)
{
    enum { COUNT = 40000 };
    static int64_t entries[COUNT][3];
    for (int i = 0; i < COUNT; i++)
        memcpy(entries[i], (int64_t[]){i, world_rank, 0}, sizeof entries[i]);
    for (int round = 0; merge_paths[round / 3]; round++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, merge_paths[round / 3]);
        size_t merged_here = 0, count = round % 3 == 2 ? COUNT : 2, size;
        redop_op *op;
        EXPECT_OK(redop_create_merge(keep_left_and_sign, &merged_here, NULL, 0, &op));
        if (round % 3)
            EXPECT_OK(redop_set_keys(op, REDOP_KEY_INT64, sizeof *entries));
        int64_t(*result)[3], sum[2] = {0};
        EXPECT_OK(
            redop_allreducev(entries, count * sizeof *entries, (void **)&result, &size, op, comm));
        ck_assert_uint_eq(size, count * sizeof *entries);
        for (size_t i = 0; i < count; i++) {
            EXPECT(result[i][0] == (int64_t)i && result[i][1] == 0, "rank order does not hold");
            sum[0] += result[i][2] * (int64_t)(i + 1);
        }
        sum[1] = -sum[0];
        MPI_Allreduce(MPI_IN_PLACE, sum, 2, MPI_INT64_T, MPI_MAX, comm);
        ck_assert_int_eq(sum[0], -sum[1]);
        /* On one node, or on one rank for each, the ranks share the work about evenly. */
        size_t even = (size_t)(world_size - 1) * size / (size_t)world_size;
        if (count == COUNT && round / 3 < 2)
            EXPECT(merged_here >= even / 4 && merged_here <= 2 * even, "%zu for %zu", merged_here,
                   even);
        free(result);
        redop_free(&op);
        MPI_Comm_free(&comm);
    }
}

TEST(a_merge_waits_its_turn_behind_a_request)
{
    enum { COUNT = 100000 };
    redop_op *sum, *sets = make_sorted_op(SIGNED_UNION);
    EXPECT_OK(redop_wrap(MPI_SUM, &sum));
    int64_t *ids = multiples_of(3, COUNT), *sums = multiples_of(1, COUNT);
    for (const char *const *path = merge_paths; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        redop_request *request;
        EXPECT_OK(redop_iallreduce(ids, sums, COUNT, MPI_INT64_T, sum, comm, &request));
        expect_merged(ids, COUNT * sizeof *ids, sets, -1, comm, ids, COUNT * sizeof *ids);
        EXPECT_OK(redop_wait(&request));
        ck_assert_int_eq(sums[COUNT - 1], ids[COUNT - 1] * world_size);
        MPI_Comm_free(&comm);
    }
    free(ids);
    free(sums);
    redop_free(&sum);
    redop_free(&sets);
}

static void count_free(void *frees)
{
    ++*(int *)frees;
}

TEST(a_merge_op_owns_its_data)
{
    int frees = 0;
    redop_op *op;
    EXPECT_ERROR(redop_create_merge(concatenate, &frees, count_free, 4, &op), REDOP_ERR_ARG,
                 "flags");
    EXPECT_OK(redop_create_merge(concatenate, &frees, count_free, 0, &op));
    expect_merged(NULL, 0, op, -1, MPI_COMM_WORLD, "", 0);
    ck_assert_int_eq(frees, 0);
    EXPECT_OK(redop_free(&op));
    ck_assert_int_eq(frees, 1);
}
