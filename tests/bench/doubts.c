/* When a control counts as having strayed. */
#include "reports/doubts.h"
#include "harness.h"

#include <math.h>

static doubt_text judge(estimate control)
{
    static const variant baseline, other;
    static lineup all = {
        .members = {{.variant = &baseline}, {.variant = &other}, {.variant = &baseline}},
        .count = 3};
    static size_results sizes[2];
    sizes[0].results[1].speedup = sizes[1].results[1].speedup = (estimate){3, 3, 3};
    sizes[0].results[2].speedup = (estimate){1, 1, 1};
    sizes[1].results[2].speedup = control;
    doubts found = doubts_of(&(report){.all = &all, .here = &(machine){.nodes = 1}}, sizes, 2);
    doubt_text causes = describe_doubts(found);
    ck_assert_uint_eq(found.spoiled_sizes, causes.text[0] != '\0');
    return causes;
}

static void expect_verdict(estimate control, const char *expected)
{
    doubt_text causes = judge(control);
    ck_assert_str_eq(causes.text, expected);
}

TEST(a_control_may_be_off_by_chance_but_not_by_much)
{
    expect_verdict((estimate){1.08, 1.07, 1.09}, "");
    expect_verdict((estimate){1.2, 0.9, 1.4}, "");
    expect_verdict((estimate){0.85, NAN, NAN}, "");
    expect_verdict((estimate){0.85, 0.8, 0.9}, "the control strayed: 0.85 where 1 is due");
    expect_verdict((estimate){0.15, 0.1, 1.1}, "the control strayed: 0.15 where 1 is due");
    expect_verdict((estimate){2, NAN, NAN}, "the control strayed: 2 where 1 is due");
}
