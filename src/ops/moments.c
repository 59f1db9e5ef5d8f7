#include "ops/create.h"
#include "ops/moments_kernel.h"

#include <math.h>

_Static_assert(sizeof(moments_elem) == sizeof(redop_moments), "the kernel has the public layout");

/* Short enough to stay in cache for a second pass, and for plain sums to stay accurate. */
enum { BLOCK = 256 };

int redop_create_moments(redop_op **op)
{
    static const redop_field fields[] = {
        {.offset = offsetof(redop_moments, count), REDOP_TYPE_INT64, 1},
        {.offset = offsetof(redop_moments, mean), REDOP_TYPE_DOUBLE, 5}};
    rdp_element element = {sizeof(redop_moments), 1, fields, 2};
    return rdp_ops_create(__func__, &moments, NULL, &element, op);
}

static moments_elem one_by_one(const double *values, size_t count)
{
    moments_elem all = {0};
    for (size_t i = 0; i < count; i++) {
        double value = values[i];
        moments_elem one = {1, value, isfinite(value) ? 0 : NAN, value, value, 0};
        all = moments_combine(all, one, NULL);
    }
    return all;
}

/* The corrected two-pass algorithm. */
static moments_elem of_block(const double *values, size_t count)
{
    double first = values[0], offsets = 0, min = first, max = first;
    for (size_t i = 1; i < count; i++) {
        offsets += values[i] - first;
        min = values[i] < min ? values[i] : min;
        max = values[i] > max ? values[i] : max;
    }
    double guess = first + offsets / (double)count, errors = 0, squares = 0;
    for (size_t i = 0; i < count; i++) {
        double error = values[i] - guess;
        errors += error;
        squares += error * error;
    }
    if (!isfinite(squares))
        return one_by_one(values, count);

    double step = errors / (double)count;
    moments_elem block = {.count = (int64_t)count,
                          .variance = fmax(0, squares / (double)count - step * step),
                          .min = min,
                          .max = max};
    moments_set_mean(&block, guess, step);
    /* The comparisons above did not tell the two zeros apart. */
    if (min == 0 || max == 0)
        for (size_t i = 0; i < count; i++)
            moments_widen(&block, values[i], values[i]);
    return block;
}

int redop_moments_add(redop_moments *to, const double *values, size_t count)
{
    if (!to)
        return redop_fail(REDOP_ERR_ARG, "%s: moments is NULL", __func__);
    int status = rdp_ops_check_values(__func__, values, count);
    if (status)
        return status;
    if (to->count < 0 || to->count > INT64_MAX - (int64_t)count)
        return redop_fail(REDOP_ERR_ARG, "%s: moments->count is %lld: start from all zeros",
                          __func__, (long long)to->count);
    moments_elem all;
    memcpy(&all, to, sizeof all);
    for (size_t done = 0; done < count; done += BLOCK) {
        size_t now = count - done < BLOCK ? count - done : BLOCK;
        all = moments_combine(all, of_block(values + done, now), NULL);
    }
    memcpy(to, &all, sizeof all);
    return REDOP_SUCCESS;
}
