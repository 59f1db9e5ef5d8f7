#include "../../bench/measuring/statistics.h"

#include <harness.h>
#include <math.h>

TEST(quantiles_interpolate)
{
    double values[] = {40, 10, 50, 30, 20};
    sort_values(values, 5);
    ck_assert_double_eq(quantile(values, 5, 0), 10);
    ck_assert_double_eq(quantile(values, 5, 0.5), 30);
    ck_assert_double_eq(quantile(values, 4, 0.5), 25);
    ck_assert_double_eq_tol(quantile(values, 5, 0.95), 48, 1e-12);
    ck_assert_double_eq(quantile(values, 1, 0.95), 10);
}

TEST(the_middle_mean_ignores_outliers)
{
    const double values[] = {0, 1, 10, 10, 10, 20, 500, 9000};
    ck_assert_double_eq(middle_mean(values, 8), 12.5);
    ck_assert_double_eq(middle_mean(values, 3), 1);
    ck_assert_double_eq(middle_mean(values, 2), 0.5);
}

/* The ranks are from exact sums of binomial coefficients. */
TEST(the_interval_is_the_sign_tests)
{
    static const int ranks[][2] = {{6, 1}, {8, 1}, {9, 2}, {30, 10}, {100, 40}, {2000, 956}};
    static double values[2000];
    for (size_t k = 0; k < sizeof ranks / sizeof ranks[0]; k++) {
        int count = ranks[k][0];
        for (int i = 0; i < count; i++)
            values[i] = count - i;
        estimate median = median_of(values, count);
        ck_assert_double_eq(median.value, (count + 1) / 2.0);
        ck_assert_double_eq(median.low, ranks[k][1]);
        ck_assert_double_eq(median.high, count + 1 - ranks[k][1]);
    }
    estimate too_few = median_of(values, FEWEST_FOR_INTERVAL - 1);
    ck_assert(isnan(too_few.low) && isnan(too_few.high));
    ck_assert(isnan(geometric_mean(&too_few, 1).low));
}

/* Ratios about a true median, one in ten of them hit by a delay on one side or the other. */
static estimate noisy_ratio(double truth, int rounds, uint64_t *seed)
{
    double logs[64];
    for (int i = 0; i < rounds; i++) {
        double noise = (double)(harness_random(seed) >> 11) * 0x1p-53 - 0.5;
        logs[i] = log(truth) + noise * (harness_random(seed) % 10 ? 0.2 : 6);
    }
    estimate median = median_of(logs, rounds);
    return (estimate){exp(median.value), exp(median.low), exp(median.high)};
}

TEST(intervals_cover_the_truth_95_times_in_100)
{
    enum { TRIALS = 2000 };
    uint64_t seed = 1;
    int singles = 0, means = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        estimate parts[] = {noisy_ratio(1, 40, &seed), noisy_ratio(2, 12, &seed),
                            noisy_ratio(4, 6, &seed)};
        estimate mean = geometric_mean(parts, 3);
        singles += parts[0].low <= 1 && 1 <= parts[0].high;
        means += mean.low <= 2 && 2 <= mean.high;
    }
    EXPECT(singles >= 0.94 * TRIALS && singles <= 0.98 * TRIALS, "%d single intervals", singles);
    EXPECT(means >= 0.94 * TRIALS && means < TRIALS, "%d intervals of means", means);
}
