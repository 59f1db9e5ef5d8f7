/* What the reductions give, against the MPI's own in the same run. */
#include "spy.h"

#include <stdlib.h>
#include <string.h>

enum { MOST_BYTES = 1 << 20 };
static _Alignas(16) unsigned char input[MOST_BYTES], seen[MOST_BYTES], unseen[MOST_BYTES];

/* A third of the elements are 0, for the logical ops. */
static void fill(size_t elements, size_t size, uint64_t *seed)
{
    for (size_t i = 0; i < elements; i++) {
        uint64_t bits = harness_random(seed) % 3 ? harness_random(seed) | 1 : 0;
        memcpy(input + i * size, &bits, size);
    }
}

static MPI_Op wanted;

/* Both MPIs compare some integers with the wrong sign, and Open MPI's vector loops saturate short
 * sums. So this stands in for their min, max and sum. */
static void combine_integers(void *in, void *inout, int *count, MPI_Datatype *type)
{
    char name[MPI_MAX_OBJECT_NAME];
    int size;
    MPI_Type_get_name(*type, name, &(int){0});
    MPI_Type_size(*type, &size);
    bool is_unsigned = strncmp(name, "MPI_U", 5) == 0 || (*type == MPI_CHAR && (char)-1 > 0);
    uint64_t sign = is_unsigned ? 0 : UINT64_C(1) << (8 * size - 1);
    for (int at = 0; at < *count * size; at += size) {
        uint64_t a = 0, b = 0;
        memcpy(&a, (char *)in + at, (size_t)size);
        memcpy(&b, (char *)inout + at, (size_t)size);
        if (wanted == MPI_SUM)
            a += b;
        if (wanted == MPI_SUM || ((a ^ sign) < (b ^ sign)) == (wanted == MPI_MIN))
            memcpy((char *)inout + at, &a, (size_t)size);
    }
}

static void redo_plainly(reduction call)
{
    wanted = call.op;
    MPI_Op_create(combine_integers, 1, &call.op);
    call_unseen(call);
    MPI_Op_free(&call.op);
}

/* Returns whether redop took the call. */
static bool compare(collective which, int count, MPI_Datatype type, MPI_Op op, bool in_place)
{
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(type, &lower_bound, &extent);
    size_t bytes = (size_t)(count * extent), blocks = which == SCATTER ? (size_t)world_size : 1;
    reduction call = {which, input, unseen, count, type, op, count % world_size, MPI_COMM_WORLD};
    bool has_result = which != REDUCE || call.root == world_rank;
    memcpy(seen, input, bytes * blocks);
    memcpy(unseen, input, bytes * blocks);
    const reduction bare = call;
    int expected = call_unseen(bare);
    call.recv = has_result ? seen : NULL;
    call.send = in_place && has_result ? MPI_IN_PLACE : input;
    int class = call_seen(call);
    bool taken = !went_to_mpi();
    if (taken && (op == MPI_MIN || op == MPI_MAX || op == MPI_SUM) && type != MPI_DOUBLE)
        redo_plainly(bare);
    char name[MPI_MAX_OBJECT_NAME];
    int length;
    MPI_Type_get_name(type, name, &length);
    EXPECT(class == expected && (!has_result || memcmp(seen, unseen, bytes) == 0),
           "collective %d, op %#lx, %d of %s: class %d against %d", which, (unsigned long)op, count,
           name, class, expected);
    return taken;
}

/* Pairs that MPI leaves undefined are compared too, for their error. */
TEST(integers_equal_the_mpis)
{
    const MPI_Op ops[] = {MPI_SUM, MPI_PROD, MPI_MAX,  MPI_MIN, MPI_BAND,
                          MPI_BOR, MPI_BXOR, MPI_LAND, MPI_LOR, MPI_LXOR};
    enum { LOGICAL_OPS = 7 };
    const MPI_Datatype types[] = {MPI_SIGNED_CHAR, MPI_UNSIGNED_CHAR,
                                  MPI_SHORT,       MPI_UNSIGNED_SHORT,
                                  MPI_INT,         MPI_UNSIGNED,
                                  MPI_LONG,        MPI_UNSIGNED_LONG,
                                  MPI_LONG_LONG,   MPI_UNSIGNED_LONG_LONG,
                                  MPI_INT8_T,      MPI_UINT8_T,
                                  MPI_INT16_T,     MPI_UINT16_T,
                                  MPI_INT32_T,     MPI_UINT32_T,
                                  MPI_INT64_T,     MPI_UINT64_T,
                                  MPI_AINT,        MPI_OFFSET,
                                  MPI_COUNT,       MPI_INTEGER,
                                  MPI_INTEGER1,    MPI_INTEGER2,
                                  MPI_INTEGER4,    MPI_INTEGER8,
                                  MPI_CHAR,        MPI_BYTE};
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, errors_return());
    uint64_t seed = (uint64_t)world_rank;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        int size;
        MPI_Type_size(types[t], &size);
        const int counts[] = {1, 77, 9001};
        fill((size_t)counts[2] * (size_t)world_size, (size_t)size, &seed);
        for (size_t o = 0; o < sizeof ops / sizeof *ops; o++) {
            for (size_t c = 0; c < 3; c++) {
                /* Only redop gets MPI_IN_PLACE: MPICH 4.0 crashes on it at roots other than 0. */
                bool for_redop = types[t] != MPI_BYTE && o < LOGICAL_OPS;
                bool fast = compare((t + o + c) % COLLECTIVE_COUNT, counts[c], types[t], ops[o],
                                    for_redop && (t + c) % 2);
                EXPECT(fast || !for_redop, "op %zu on type %zu went to the MPI", o, t);
            }
        }
    }
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, MPI_ERRORS_ARE_FATAL);
}

TEST(doubles_take_the_fast_path_at_every_size)
{
    for (size_t i = 0; i < MOST_BYTES / sizeof(double); i++)
        memcpy(input + i * sizeof(double), &(double){(double)(i % 1000) - world_rank},
               sizeof(double));
    for (int count = 1; count * world_size * sizeof(double) <= MOST_BYTES; count = count * 3 + 1)
        for (int way = 0; way < 2 * COLLECTIVE_COUNT; way++)
            EXPECT(compare(way / 2, count, MPI_DOUBLE, way % 2 ? MPI_MAX : MPI_SUM, way % 2),
                   "%d doubles went to the MPI", count);
}

/* Composes maps x -> a x + b, whose two words are the ends of an element. */
static void compose(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(*type, &lower_bound, &extent);
    size_t words = (size_t)extent / sizeof(uint32_t);
    const uint32_t *first = in;
    uint32_t *second = inout;
    for (int i = 0; i < *count; i++, first += words, second += words) {
        second[words - 1] += second[0] * first[words - 1];
        second[0] *= first[0];
    }
}

TEST(user_ops_keep_rank_order)
{
    MPI_Op op;
    MPI_Op_create(compose, false, &op);
    uint64_t seed = (uint64_t)world_rank;
    fill(MOST_BYTES / 8, 8, &seed);
    /* The second datatype is likely to get the first one's handle. */
    for (int stride = 1; stride <= 2; stride++) {
        MPI_Datatype pair;
        MPI_Type_vector(2, 1, stride, MPI_UINT32_T, &pair);
        MPI_Type_commit(&pair);
        for (int count = 1; count < 20000; count *= 11) {
            for (collective which = 0; which < COLLECTIVE_COUNT; which++) {
                bool fast = which != SCATTER && count * 8 <= 64 << 10;
                EXPECT(compare(which, count, pair, op, false) == fast, "stride %d", stride);
                EXPECT(compare(which, count, MPI_UINT64_T, op, fast) == fast, "%d words", count);
            }
        }
        MPI_Type_free(&pair);
    }
    MPI_Op_free(&op);
}

static void add_by_way_of_mpi(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Allreduce(MPI_IN_PLACE, inout, *count, *type, MPI_SUM, MPI_COMM_SELF);
    MPI_Reduce_local(in, inout, *count, *type, MPI_SUM);
}

TEST(a_user_op_may_come_back_into_the_layer)
{
    MPI_Op op;
    MPI_Op_create(add_by_way_of_mpi, true, &op);
    int own = world_rank + 1, sum = 0;
    MPI_Allreduce(&own, &sum, 1, MPI_INT, op, MPI_COMM_WORLD);
    ck_assert_int_eq(sum, world_size * (world_size + 1) / 2);
    MPI_Op_free(&op);
}

TEST(locations_equal_the_mpis)
{
    struct located {
        double value;
        int rank;
    } *pairs = (void *)input;
    for (int i = 0; i < 5000 * world_size; i++)
        pairs[i] = (struct located){i * (world_rank + 1) % 3, world_rank};
    for (collective which = 0; which < COLLECTIVE_COUNT; which++)
        for (int count = 1; count <= 5000; count += 4999)
            ck_assert(compare(which, count, MPI_DOUBLE_INT, MPI_MAXLOC, false));
}

static int add_or_fail(const void *in, void *inout, size_t count, MPI_Datatype type, void *fails)
{
    (void)type;
    for (size_t i = 0; i < count; i++)
        ((int *)inout)[i] += ((const int *)in)[i];
    return *(bool *)fails ? redop_fail(REDOP_ERR_OP, "told to fail") : 0;
}

static int count_failure(int code, const char *message, void *failures)
{
    *(int *)failures += code == REDOP_ERR_OP && strstr(message, "told to fail");
    return REDOP_CONTINUE;
}

TEST(a_program_may_link_libredop_too)
{
    bool fails = false;
    int failures = 0, one = 1, sum = 0;
    redop_op *op;
    EXPECT_OK(redop_create(add_or_fail, &fails, NULL, REDOP_COMMUTES, &op));
    EXPECT_OK(redop_set_error_handler(count_failure, &failures));
    EXPECT_OK(redop_allreduce(&one, &sum, 1, MPI_INT, op, MPI_COMM_WORLD));
    reduction call = {ALLREDUCE, &sum, &one, 1, MPI_INT, redop_mpi_op(op), 0, MPI_COMM_WORLD};
    ck_assert(call_seen(call) == MPI_SUCCESS && !went_to_mpi());
    ck_assert(one == world_size * world_size && failures == 0);

    fails = true;
    ck_assert(call_seen(call) == MPI_SUCCESS && !went_to_mpi());
    PMPI_Allreduce(MPI_IN_PLACE, &failures, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    ck_assert_int_gt(failures, 0);
    EXPECT_OK(redop_set_error_handler(NULL, NULL));
    EXPECT_OK(redop_free(&op));
}

#if MPI_VERSION >= 4
TEST(large_count_names_match_the_others)
{
    double one[8] = {1, 1, 1, 1, 1, 1, 1, 1}, sums[3] = {0};
    MPI_Comm world = MPI_COMM_WORLD;
    if (world_rank == 0) {
        MPI_Reduce_c(one, &sums[0], 1, MPI_DOUBLE, MPI_SUM, 0, world);
        MPI_Allreduce_c(one, &sums[1], 1, MPI_DOUBLE, MPI_SUM, world);
        MPI_Reduce_scatter_block_c(one, &sums[2], 1, MPI_DOUBLE, MPI_SUM, world);
        ck_assert(sums[0] == world_size && sums[1] == world_size && sums[2] == world_size);
        return;
    }
    for (collective which = 0; which < COLLECTIVE_COUNT; which++)
        ck_assert(!call_seen((reduction){which, one, sums, 1, MPI_DOUBLE, MPI_SUM, 0, world}) &&
                  !went_to_mpi());
}
#endif
