/* Tests that end in each way a test can, for harness.py. The version test is a real one. */
#include "harness.h"

#include <signal.h>
#include <stdio.h>

TEST(version_is_mesons)
{
    char dotted[32];
    snprintf(dotted, sizeof dotted, "%d.%d.%d", REDOP_VERSION_MAJOR, REDOP_VERSION_MINOR,
             REDOP_VERSION_PATCH);
    ck_assert_str_eq(dotted, MESON_VERSION);
    ck_assert_str_eq(redop_version(), MESON_VERSION);
}

TEST(last_rank_skips)
{
    if (world_rank == world_size - 1)
        SKIP("on purpose");
}

TEST(last_rank_fails)
{
    EXPECT(world_rank != world_size - 1, "on purpose");
}

TEST(last_rank_dies)
{
    if (world_rank == world_size - 1)
        raise(SIGKILL);
}

TEST(skips)
{
    harness_skip("on purpose");
}

TEST(passes)
{
    ck_assert_int_lt(world_rank, world_size);
}
