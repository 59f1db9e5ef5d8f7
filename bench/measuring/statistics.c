#include "statistics.h"

#include <math.h>
#include <stdlib.h>

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

void sort_values(double *values, size_t count)
{
    qsort(values, count, sizeof *values, compare);
}

double quantile(const double *sorted, size_t count, double fraction)
{
    double place = fraction * (double)(count - 1);
    size_t below = (size_t)place;
    if (below + 1 == count)
        return sorted[below];
    return sorted[below] + (place - (double)below) * (sorted[below + 1] - sorted[below]);
}

double middle_mean(const double *sorted, size_t count)
{
    size_t dropped = (count + 1) / 4;
    double sum = 0;
    for (size_t i = dropped; i < count - dropped; i++)
        sum += sorted[i];
    return sum / (double)(count - 2 * dropped);
}

/* The largest k for which fewer than k heads in count tosses has a chance of at most 2.5%. */
static size_t sign_test_rank(size_t count)
{
    double tail = 0, log_chance = -(double)count * log(2);
    for (size_t k = 0;; k++) {
        tail += exp(log_chance);
        if (tail > 0.025)
            return k;
        log_chance += log((double)(count - k) / (double)(k + 1));
    }
}

estimate median_of(double *values, size_t count)
{
    sort_values(values, count);
    size_t k = sign_test_rank(count);
    return (estimate){quantile(values, count, 0.5), k ? values[k - 1] : NAN,
                      k ? values[count - k] : NAN};
}

estimate geometric_mean(const estimate *parts, size_t count)
{
    /* Independent errors add in quadrature, on each side by itself. */
    double sum = 0, below = 0, above = 0;
    for (size_t i = 0; i < count; i++) {
        sum += log(parts[i].value);
        below += pow(log(parts[i].value / parts[i].low), 2);
        above += pow(log(parts[i].high / parts[i].value), 2);
    }
    double n = (double)count;
    return (estimate){exp(sum / n), exp((sum - sqrt(below)) / n), exp((sum + sqrt(above)) / n)};
}
