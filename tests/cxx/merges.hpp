/* Merges of strings and vectors. */
#include "subjects.hpp"

#include <string_view>

/* The second rank's is empty. */
inline std::string word(int rank)
{
    std::string letters(rank == 1 ? 0 : 1 + 40000 * rank, char('a' + rank));
    return letters;
}

TEST(a_lambda_merges_in_rank_order)
{
    std::string wanted, mine = word(world_rank);
    for (int rank = 0; rank < world_size; rank++)
        wanted += word(rank);
    ck_assert(redop::allreducev(
                  mine, [](auto &a, auto &b) { return a + b; }, world) == wanted);

    redop::merge_op join([](std::string_view a, std::string_view b) { return std::string(a) += b; },
                         REDOP_PURE);
    std::string at_root = redop::reducev(std::string_view(mine), join, 0, world);
    ck_assert(at_root == (world_rank == 0 ? wanted : ""));

    using pairs = std::vector<std::pair<int, char>>;
    auto append = [only_moves = std::make_unique<int>()](pairs a, const pairs &b) {
        a.insert(a.end(), b.begin(), b.end());
        return a;
    };
    pairs all = redop::allreducev(pairs(world_rank, {world_rank, 'x'}), append, world), expected;
    for (int rank = 0; rank < world_size; rank++)
        expected.insert(expected.end(), rank, {rank, 'x'});
    ck_assert(all == expected);
}

TEST(a_merge_s_exception_comes_back_and_its_captures_end)
{
    auto throws = std::make_shared<int>(0);
    bool rethrown = false, failed = false;
    try {
        redop::merge_op failing([throws](const std::string &, const std::string &) -> std::string {
            ++*throws;
            throw negative("no merge");
        });
        (void)redop::allreducev(word(world_rank), failing, world);
    } catch (const negative &) {
        rethrown = true;
    } catch (const redop::error &error) {
        failed = error.code() == REDOP_ERR_OP;
    }
    ck_assert(rethrown == (*throws > 0) && failed == (world_size > 1 && !rethrown));
    ck_assert_int_eq(throws.use_count(), 1);
}

TEST(ready_made_merges_give_vectors)
{
    using ids = std::vector<int64_t>;
    const int64_t mine[] = {-1, world_rank};
    ids every{-1};
    for (int rank = 0; rank < world_size; rank++)
        every.push_back(rank);
    auto unite = redop::ops::set_union<int64_t>();
    ck_assert(redop::allreducev(mine, unite, world) == every);
    ck_assert(redop::allreducev(mine, unite.get(), world) == every);
    ids common = redop::allreducev(mine, redop::ops::set_intersection<int64_t>(), world);
    ck_assert(common == (world_size > 1 ? ids{-1} : every));
    expect_error(REDOP_ERR_ARG, "", [&] { (void)redop::allreducev(ids{2, 1}, unite, world); });

    const redop_sparse_double entries[] = {{-1, 0.5}, {world_rank, 1}};
    auto sums = redop::allreducev(entries, redop::ops::sparse_sum<double>(), world);
    ck_assert(sums.size() == every.size() && sums[0].value == 0.5 * world_size);
}
