/* Ops from lambdas, as a program uses them. */
#include "subjects.hpp"

static_assert(!std::is_copy_constructible_v<redop::op<int>>);
static_assert(!std::is_copy_assignable_v<redop::op<int>>);
static_assert(std::is_nothrow_move_constructible_v<redop::op<int>>);
static_assert(std::is_nothrow_move_assignable_v<redop::op<int>>);

TEST(every_collective_combines_in_rank_order)
{
    auto op = composition();
    int last = world_size - 1;
    for (size_t count : {0, 1, 37, 20011}) {
        const affines send = terms(world_rank, count);
        affines all = terms(63, count), in_place = send;
        redop::allreduce(send, all, op, world);
        expect_fold(all, 0, count, last, "allreduce");
        redop::allreduce(in_place, op, world);
        expect_fold(in_place, 0, count, last, "allreduce in place");

        for (int root : {0, last}) {
            affines recv = terms(63, world_rank == root ? count : 0), data = send;
            redop::reduce(send, recv, op, root, world);
            expect_fold(recv, 0, recv.size(), last, "reduce");
            redop::reduce(data, op, root, world);
            if (world_rank == root)
                expect_fold(data, 0, count, last, "reduce in place");
            else if (count > 0)
                EXPECT(!memcmp(data.data(), send.data(), count * sizeof(affine)), "data changed");
        }

        affines blocks = terms(world_rank, count * world_size), mine = terms(63, count);
        redop::reduce_scatter_block(blocks, mine, op, world);
        expect_fold(mine, count * world_rank, count, last, "scatter");
        redop::reduce_scatter_block(blocks, op, world);
        expect_fold(blocks, count * world_rank, count, last, "scatter in place");

        affines upto = terms(63, count), below = send;
        redop::scan(send, upto, op, world);
        expect_fold(upto, 0, count, world_rank, "scan");
        redop::exscan(below, op, world);
        expect_fold(below, 0, count, std::max(world_rank - 1, 0), "exscan in place");

        /* The first rank gets nothing. */
        std::vector<size_t> counts(world_size);
        for (int rank = 0; rank < world_size; rank++)
            counts[rank] = count * rank;
        size_t before = count * (world_rank * (world_rank - 1) / 2), own = counts[world_rank];
        affines parts = terms(world_rank, count * (world_size * last / 2)), part = terms(63, own);
        redop::reduce_scatter(parts, part, counts, op, world);
        expect_fold(part, before, own, last, "uneven scatter");
        redop::reduce_scatter(parts, counts, op, world);
        expect_fold(parts, before, own, last, "uneven scatter in place");

        affines right = terms(1, count);
        redop::reduce_local(terms(0, count), right, op);
        expect_fold(right, 0, count, 1, "reduce_local");
    }
}

TEST(plain_mpi_takes_the_op_and_its_datatype)
{
    auto op = composition();
    affines data = terms(world_rank, 100);
    MPI_Scan(MPI_IN_PLACE, data.data(), 100, op.mpi_type(), op.mpi_op(), world);
    expect_fold(data, 0, 100, world_rank, "MPI_Scan");
}

TEST(reduce_crosses_an_intercommunicator)
{
    if (world_size < 2)
        return;
    bool alone = world_rank == world_size - 1;
    MPI_Comm group, bridge;
    MPI_Comm_split(world, alone, 0, &group);
    MPI_Intercomm_create(group, 0, world, alone ? 0 : world_size - 1, 0, &bridge);
    auto op = composition();
    affines recv = terms(63, alone ? 5 : 0);
    redop::reduce(terms(world_rank, alone ? 0 : 5), recv, op, alone ? MPI_ROOT : 0, bridge);
    expect_fold(recv, 0, recv.size(), world_size - 2, "intercommunicator");
    MPI_Comm_free(&bridge);
    MPI_Comm_free(&group);
}

TEST(references_are_read_and_written_at_each_call)
{
    double cap = 0;
    long calls = 0;
    redop::op<double> op([&](auto a, auto b) { return ++calls, std::min(a + b, cap); });
    ck_assert(op.mpi_type() == MPI_DOUBLE);
    for (double next : {3.0, 100.0}) {
        cap = next;
        double in[99];
        std::array<double, 99> inout;
        for (int i = 0; i < 99; i++)
            in[i] = inout[i] = i;
        redop::reduce_local(in, inout, op);
        for (int i = 0; i < 99; i++)
            EXPECT(inout[i] == (2 * i < cap ? 2 * i : cap), "element %d", i);
    }
    ck_assert_int_eq(calls, 2 * 99);
}

TEST(moves_hand_over_the_captures_and_the_last_owner_destroys_them)
{
    checked_sum first, second;
    MPI_Op handle = first.op.mpi_op();
    redop::op<int> moved(std::move(first.op));
    ck_assert(moved && !first.op && moved.mpi_op() == handle);
    second.op = std::move(moved);
    ck_assert_int_eq(second.throws.use_count(), 1);
    ck_assert_int_eq(first.throws.use_count(), 2);
    int data[] = {1};
    redop::allreduce(data, second.op, world);
    ck_assert_int_eq(data[0], world_size);
    expect_error(REDOP_ERR_ARG, "op is NULL", [&] { redop::allreduce(data, first.op, world); });
    expect_error(REDOP_ERR_ARG, "op is NULL", [&] { redop::reduce(data, first.op, 0, world); });
    second.op = {};
    ck_assert_int_eq(first.throws.use_count(), 1);
}

TEST(captures_outlive_the_op_while_mpi_holds_it)
{
    checked_sum sum;
    std::vector<int> data(1000, 1);
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, data.data(), 1000, MPI_INT, sum.op.mpi_op(), world, &request);
    sum.op = {};
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert(data == std::vector<int>(1000, world_size));
    for (int i = 0; i < 100 && sum.throws.use_count() > 1; i++)
        composition();
    ck_assert_int_eq(sum.throws.use_count(), 1);
}

TEST(a_failed_creation_destroys_the_function)
{
    auto token = std::make_shared<int>();
    expect_error(REDOP_ERR_ARG, "unknown flags",
                 [&] { redop::op<char> op([token](char a, char) { return a; }, 6); });
    ck_assert_int_eq(token.use_count(), 1);
}

TEST(a_null_function_pointer_is_refused)
{
    char (*none)(char, char) = nullptr;
    expect_error(REDOP_ERR_ARG, "null pointer", [&] { redop::op<char> op(none); });
}

TEST(sizes_that_do_not_fit_are_refused)
{
    checked_sum sum;
    const auto &op = sum.op;
    std::vector<int> send(3 * world_size + 1, 1), recv(3, 7), none;
    std::string sizes = std::to_string(send.size()) + " and 3";
    auto refused = [&](auto call) { expect_error(REDOP_ERR_ARG, sizes.c_str(), call); };
    refused([&] { redop::allreduce(send, recv, op, world); });
    refused([&] { redop::reduce(send, recv, op, 0, world); });
    refused([&] { redop::reduce_scatter_block(send, recv, op, world); });
    refused([&] { redop::reduce_local(send, recv, op); });
    expect_error(REDOP_ERR_ARG, "and 0", [&] { redop::reduce(send, none, op, 0, MPI_COMM_SELF); });
    if (world_size > 1)
        expect_error(REDOP_ERR_ARG, "multiple",
                     [&] { redop::reduce_scatter_block(send, op, world); });
    refused([&] { redop::scan(send, recv, op, world); });
    refused([&] { redop::iallreduce(send, recv, op, world).wait(); });
    std::vector<int> counts(world_size, 3);
    auto scatter = [&] { redop::reduce_scatter(send, recv, counts, op, world); };
    expect_error(REDOP_ERR_ARG, "add up to", scatter);
    counts[world_rank] = 4;
    expect_error(REDOP_ERR_ARG, "count is 4, but the size of recv is 3", scatter);
    counts.push_back(0);
    expect_error(REDOP_ERR_ARG, "counts for", scatter);
    counts[0] = -1;
    expect_error(REDOP_ERR_ARG, "counts[0] is negative", scatter);
    expect_error(REDOP_ERR_ARG, "MPI_COMM_NULL",
                 [&] { redop::reduce(recv, op, 0, MPI_COMM_NULL); });
    ck_assert(recv == std::vector<int>(3, 7));
}

TEST(with_checks_on_one_rank_s_wrong_size_fails_every_rank)
{
    setenv("REDOP_CHECK", "1", 1);
    MPI_Comm comm;
    MPI_Comm_dup(world, &comm);
    checked_sum sum;
    std::vector<int> send(4), recv(world_rank == 0 ? 3 : 4);
    expect_error(world_rank == 0 ? REDOP_ERR_ARG : REDOP_ERR_MISMATCH,
                 world_rank == 0 ? "4 and 3" : "rank 0",
                 [&] { redop::allreduce(send, recv, sum.op, comm); });
    MPI_Comm_free(&comm);
    unsetenv("REDOP_CHECK");
}

TEST(an_exception_comes_back_on_its_own_rank_and_as_an_error_on_the_others)
{
    for (size_t count : {1, 100000}) {
        checked_sum sum;
        std::vector<int> data(count, 1);
        data[count / 2] = world_rank == 0 ? -1 : 1;
        bool rethrown = false, failed = false;
        try {
            redop::allreduce(data, sum.op, world);
        } catch (const negative &) {
            rethrown = true;
        } catch (const redop::error &error) {
            failed = error.code() == REDOP_ERR_OP;
        }
        ck_assert(rethrown == (*sum.throws > 0));
        ck_assert(failed == (world_size > 1 && !rethrown));

        data.assign(count, 1);
        redop::allreduce(data, sum.op, world);
        ck_assert(data == std::vector<int>(count, world_size));
    }
}

TEST(an_exception_of_any_type_comes_back)
{
    checked_sum sum;
    int in[] = {-2}, inout[] = {0}, caught = 0;
    try {
        redop::reduce_local(in, inout, sum.op);
    } catch (int value) {
        caught = value;
    }
    ck_assert_int_eq(caught, 42);
}

TEST(under_plain_mpi_failures_go_to_the_error_handler)
{
    checked_sum sum;
    report got;
    redop_set_error_handler(keep_report, &got);
    auto expect_report = [&](int in, MPI_Datatype type, int code, const char *words) {
        int inout = 0;
        MPI_Reduce_local(&in, &inout, 1, type, sum.op.mpi_op());
        EXPECT(got.code == code && strstr(got.message.c_str(), words), "%s", got.message.c_str());
    };
    expect_report(-1, MPI_INT, REDOP_ERR_OP, "100% negative");
    expect_report(-2, MPI_INT, REDOP_ERR_OP, "not a std::exception");
    expect_report(1, MPI_FLOAT, REDOP_ERR_TYPE, "MPI_FLOAT");
    redop_set_error_handler(nullptr, nullptr);

    /* Those exceptions are not thrown later. */
    int data[] = {1};
    redop::allreduce(data, sum.op, world);
    ck_assert_int_eq(data[0], world_size);
}

TEST(an_exception_on_a_worker_thread_comes_back_to_the_caller)
{
    checked_sum sum;
    redop::check(redop_set_threads(sum.op.get(), 2));
    std::vector<int> in(1 << 21, 1), inout(in);
    for (size_t place : {size_t(0), in.size() / 2, in.size() - 1}) {
        in[place] = -1;
        bool rethrown = false;
        try {
            redop::reduce_local(in, inout, sum.op);
        } catch (const negative &) {
            rethrown = true;
        }
        ck_assert(rethrown);
        in[place] = 1;
    }
}
