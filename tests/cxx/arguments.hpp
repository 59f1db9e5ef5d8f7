/* Every kind of op and buffer. */
#include "subjects.hpp"

#include <cmath>

inline int sum_of_ranks()
{
    return world_size * (world_size - 1) / 2;
}

TEST(a_value_is_a_buffer)
{
    redop::op<int> sum(std::plus<>{});
    int rank = world_rank, before = -1;
    redop::allreduce(rank, sum, world);
    ck_assert_int_eq(rank, sum_of_ranks());
    redop::exscan(1, before, sum, world);
    ck_assert_int_eq(before, world_rank > 0 ? world_rank : -1);

    using both = std::array<int, 2>;
    both ends{world_rank, world_rank};
    redop::allreduce(ends, redop::op([](both a, both b) { return both{a[0], b[1]}; }), world);
    ck_assert((ends == both{0, world_size - 1}));
}

TEST(pairs_are_elements)
{
    using located = std::pair<double, int>;
    std::vector<located> mine{{world_rank, world_rank}, {7, world_rank}}, all(2);
    int last = world_size - 1;
    redop::op<located> larger([](auto a, auto b) { return std::max(a, b); });
    redop::allreduce(mine, all, larger, world);
    ck_assert(all[0] == located(last, last) && all[1] == located(7, last));
    redop::allreduce(mine, all, MPI_MAXLOC, world);
    ck_assert(all[0] == located(last, last) && all[1] == located(7, 0));
}

inline void keep_left(void *in, void *inout, int *count, MPI_Datatype *)
{
    memcpy(inout, in, *count * sizeof(int));
}

TEST(an_mpi_op_takes_its_datatype_from_the_buffer)
{
    std::vector<double> values(5000, world_rank);
    redop::allreduce(values, MPI_SUM, world);
    ck_assert(values == std::vector<double>(5000, sum_of_ranks()));
    std::complex<float> turned(0, 1), wanted(1, 0);
    for (int rank = 0; rank < world_size; rank++)
        wanted = {-wanted.imag(), wanted.real()};
    redop::allreduce(turned, MPI_PROD, world);
    ck_assert(turned == wanted);
    bool any = world_rank == world_size - 1;
    redop::allreduce(any, MPI_LOR, world);
    ck_assert(any);

    MPI_Op own;
    MPI_Op_create(keep_left, 0, &own);
    int first = world_rank + 5;
    redop::allreduce(first, own, world);
    ck_assert_int_eq(first, 5);
    MPI_Op_free(&own);
    expect_error(REDOP_ERR_TYPE, "MPI_DOUBLE", [&] { redop::allreduce(values, MPI_BAND, world); });
    expect_error(REDOP_ERR_ARG, "OP_NULL", [&] { redop::allreduce(values, MPI_OP_NULL, world); });
}

TEST(a_c_op_takes_only_its_own_elements)
{
    auto max = redop::ops::max<double>(REDOP_NAN_IGNORE);
    std::vector<double> values{1.0 * world_rank, world_rank ? NAN : 3.0};
    redop::allreduce(values, max.get(), world);
    ck_assert(values[0] == world_size - 1 && values[1] == 3);

    auto argmax = redop::ops::argmax<double>();
    redop_indexed_double best{-1.0 * world_rank, 10 + world_rank};
    redop::allreduce(best, argmax.get(), world);
    ck_assert(best.value == 0 && best.index == 10);

    long integer = 1;
    std::pair<double, int> pair;
    redop_moments moments{};
    auto refused = [](const char *words, auto &data, redop_op *op) {
        expect_error(REDOP_ERR_TYPE, words, [&] { redop::allreduce(data, op, world); });
    };
    refused("MPI_LONG", integer, max.get());
    refused("structs of its own", pair, argmax.get());
    refused("16 bytes, but the buffer's have 48", moments, argmax.get());
}

TEST(a_record_knows_its_members)
{
    struct row {
        char untouched;
        std::array<short, 2> counts;
        unsigned bits[2];
        redop_indexed_float least;
        redop_accumulator total;
    } mine{char(world_rank),
           {1, -2},
           {1u << world_rank, 8},
           {1.0f - float(world_rank), world_rank},
           {}};
    const double terms[] = {1e100, 1, -1e100};
    redop::check(redop_accumulator_add(&mine.total, terms, 3));
    auto op = redop::ops::record<row>({{&row::counts, REDOP_SUM},
                                       {&row::bits, REDOP_BITWISE_OR},
                                       {&row::least, REDOP_MIN},
                                       {&row::total, REDOP_SUM}});
    redop::allreduce(mine, op, world);
    double total = 0;
    redop::check(redop_accumulator_round(&mine.total, &total));
    ck_assert(mine.untouched == world_rank && mine.counts[1] == -2 * world_size);
    ck_assert(mine.bits[0] == (1u << world_size) - 1 && mine.bits[1] == 8);
    ck_assert(mine.least.index == world_size - 1 && total == world_size);
}

TEST(a_top_k_buffer_is_lists_of_entries)
{
    auto op = redop::ops::top_k(2, REDOP_LARGEST);
    std::vector<redop_indexed_double> list{{5.0 + world_rank, world_rank}, {0, 100}};
    redop::allreduce(list, op, world);
    ck_assert(list[0].index == world_size - 1);
    ck_assert(list[1].index == (world_size > 1 ? world_size - 2 : 100));
    list.resize(3);
    expect_error(REDOP_ERR_ARG, "the op's k, 2", [&] { redop::allreduce(list, op, world); });
}

TEST(the_other_ready_made_ops_are_those_of_their_names)
{
    float low = 1;
    redop::reduce_local(NAN, low, redop::ops::min<float>());
    ck_assert(std::isnan(low));
    redop_indexed_float least{2, 0};
    redop::reduce_local(redop_indexed_float{1, 9}, least, redop::ops::argmin<float>());
    ck_assert_int_eq(least.index, 9);
    uint16_t half = 0x3c00, brain = 0x3f80;
    redop::reduce_local(uint16_t(half), half, redop::ops::float16_sum());
    redop::reduce_local(uint16_t(brain), brain, redop::ops::bfloat16_sum());
    ck_assert(half == 0x4000 && brain == 0x4000);

    std::vector<double> terms{1e100, 1.0 * world_rank, -1e100}, ones(3, 1);
    redop_moments moments{};
    redop_accumulator accumulator{};
    double total = 0;
    redop::check(redop_moments_add(&moments, &terms[1], 1));
    redop::check(redop_accumulator_add(&accumulator, terms.data(), 3));
    redop::allreduce(moments, redop::ops::moments(), world);
    redop::allreduce(accumulator, redop::ops::exact_sum(), world);
    redop::check(redop_accumulator_round(&accumulator, &total));
    ck_assert(moments.count == world_size && moments.max == world_size - 1);
    ck_assert(total == sum_of_ranks() && redop::exact_sum(terms, world) == total);
    ck_assert(redop::exact_dot(terms, ones, world) == total);
    ones.resize(world_rank == 0 ? 2 : 3);
    expect_error(REDOP_ERR_ARG, world_rank == 0 ? "3 and 2" : "another rank",
                 [&] { (void)redop::exact_dot(terms, ones, world); });
    auto ends = redop::quantiles(terms[1], {0, 1}, 0, REDOP_NAN_IGNORE, world);
    ck_assert((ends == std::vector<double>{0, world_size - 1.0}));
}

TEST(the_allocator_gives_redop_s_memory)
{
    redop::shared_vector<int> values(50000, world_rank);
    values.push_back(1);
    redop::allreduce(values, MPI_SUM, world);
    ck_assert(values[49999] == sum_of_ranks() && values[50000] == world_size);

    redop::allocator<int> allocator;
    EXPECT_OK(redop_dealloc(allocator.allocate(5000)));
    int *block = allocator.allocate(1);
    allocator.deallocate(block, 1);
    EXPECT_ERROR(redop_dealloc(block), REDOP_ERR_ARG, "already freed");
    for (size_t count : {SIZE_MAX / 8, SIZE_MAX / 4 + 2}) {
        try {
            (void)allocator.allocate(count);
            ck_abort_msg("%zu integers were allocated", count);
        } catch (const std::bad_alloc &) {
        }
    }
}
