/* Requests as objects. */
#include "subjects.hpp"

static_assert(!std::is_copy_constructible_v<redop::request>);

template <class T> struct span {
    T *first;
    size_t count;
    T *data() const
    {
        return first;
    }
    size_t size() const
    {
        return count;
    }
};

TEST(requests_outlive_their_op_and_end_with_their_scope)
{
    int last = world_size - 1;
    for (size_t count : {3, 20011}) {
        const affines send = terms(world_rank, count);
        affines all = terms(63, count), at_root = all, in_place = send, scoped = send;
        std::vector<redop::request> requests;
        requests.push_back(redop::iallreduce(send, all, composition(), world));
        requests.push_back(redop::ireduce(send, at_root, composition(), last, world));
        redop::request polled =
            redop::ireduce(span<affine>{in_place.data(), count}, composition(), 0, world);
        {
            auto unwaited = redop::iallreduce(scoped, composition(), world);
        }
        expect_fold(scoped, 0, count, last, "a request that ended");
        while (!polled.test())
            continue;
        expect_fold(in_place, 0, world_rank == 0 ? count : 0, last, "ireduce in place");
        redop::wait_all(requests);
        expect_fold(all, 0, count, last, "iallreduce");
        expect_fold(at_root, 0, world_rank == last ? count : 0, last, "ireduce");
    }
}

TEST(a_persistent_request_reads_its_buffer_at_each_start)
{
    int mine = 0, total = 0, largest = 0;
    auto sum = redop::allreduce_init(mine, total, MPI_SUM, world);
    redop::request max;
    max = redop::reduce_init(largest, MPI_MAX, 0, world);
    for (mine = 1; mine < 4; mine++) {
        largest = mine + world_rank;
        sum.start();
        max.start();
        expect_error(REDOP_ERR_STATE, "active", [&] { sum.start(); });
        max.wait();
        sum.wait();
        ck_assert_int_eq(total, mine * world_size);
        ck_assert_int_eq(largest, mine + (world_rank == 0 ? world_size - 1 : world_rank));
    }
}

TEST(an_exception_comes_back_from_its_own_request)
{
    for (bool waits : {true, false}) {
        checked_sum sum;
        int bad = -1, good = 1, blocking = 1;
        bool rethrown = false, failed = false;
        try {
            auto failing = redop::iallreduce(bad, sum.op, world);
            auto sound = redop::iallreduce(good, sum.op, world);
            redop::allreduce(blocking, sum.op, world);
            sum.op = {};
            sound.wait();
            ck_assert(good == world_size && blocking == world_size);
            good = 0;
            if (waits)
                failing.wait();
        } catch (const negative &) {
            rethrown = true;
        } catch (const redop::error &error) {
            failed = error.code() == REDOP_ERR_OP;
        }
        ck_assert(good == 0 && rethrown == (*sum.throws > 0));
        ck_assert(failed == (world_size > 1 && !rethrown));
    }
}

TEST(a_failing_request_lets_another_exception_pass)
{
    checked_sum sum;
    int bad = -1;
    expect_error(REDOP_ERR_LIMIT, "other", [&] {
        auto failing = redop::iallreduce(bad, sum.op, world);
        throw redop::error(REDOP_ERR_LIMIT, "other");
    });
}
