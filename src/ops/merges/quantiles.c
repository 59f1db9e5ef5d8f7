/* Quantiles, from the sum of all ranks' sketches. */
#include "ops/create.h"
#include "ops/merges/sketch.h"

#include <math.h>
#include <stdlib.h>

static const char caller[] = "redop_quantiles";

/* What the ranks settle first, by taking the greatest of each. */
enum { STATUS, HAS_NAN, MOST, MINUS_LEAST, TERMS, MINUS_TERMS, FACT_COUNT };

static int check_question(const double *fractions, size_t count, double relative_error,
                          redop_nan_policy policy, const double *quantiles)
{
    if (count > 0 && (!fractions || !quantiles))
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: %s is NULL", caller,
                          fractions ? "quantiles" : "fractions");
    if (!(relative_error >= 0 && relative_error < 1))
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: relative_error is %g: pass from 0 to below 1", caller,
                          relative_error);
    if (policy != REDOP_NAN_PROPAGATE && policy != REDOP_NAN_IGNORE)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: policy is %d, which is no redop_nan_policy", caller,
                          (int)policy);
    for (size_t i = 0; i < count; i++)
        if (!(fractions[i] >= 0 && fractions[i] <= 1))
            return RDP_REFUSE(REDOP_ERR_ARG, "%s: fractions[%zu] is %g: pass from 0 to 1", caller,
                              i, fractions[i]);
    return REDOP_SUCCESS;
}

/* Collective. A rank that has failed still takes part, to tell the others. */
static int settle(int64_t facts[FACT_COUNT], MPI_Comm comm)
{
    int own_status = (int)facts[STATUS];
    redop_op *greatest = NULL;
    int status = redop_wrap(MPI_MAX, &greatest);
    if (!status)
        status = redop_allreduce(MPI_IN_PLACE, facts, FACT_COUNT, MPI_INT64_T, greatest, comm);
    redop_free(&greatest);
    if (status)
        return redop_fail(status, "%s: %s", caller, redop_last_error());
    if (own_status)
        return own_status;
    if (facts[STATUS])
        return redop_fail((int)facts[STATUS],
                          "%s: another rank's call failed, and its message says why", caller);
    if (facts[TERMS] != -facts[MINUS_TERMS])
        return RDP_REFUSE(REDOP_ERR_MISMATCH, "%s: relative_error or policy differs between ranks",
                          caller);
    return REDOP_SUCCESS;
}

/* Each bin's value is the count up to its end. */
static double answer(const redop_sparse_int64 *bins, size_t count, const int64_t facts[FACT_COUNT],
                     double fraction)
{
    int64_t last = bins[count - 1].value - 1, position = (int64_t)(fraction * (double)last);
    size_t low = 0, high = count - 1;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (bins[middle].value <= position)
            low = middle + 1;
        else
            high = middle;
    }
    int64_t key = bins[low].index, least = -facts[MINUS_LEAST], most = facts[MOST];
    if (position == 0 || position >= last)
        return rdp_sketch_value(position == 0 ? least : most);
    return rdp_sketch_value(key < least ? least : key > most ? most : key);
}

int redop_quantiles(const double *values, size_t count, const double *fractions,
                    size_t fraction_count, double relative_error, redop_nan_policy policy,
                    double *quantiles, MPI_Comm comm)
{
    rdp_sketch own = {0};
    redop_op *sum = NULL;
    int bits = rdp_sketch_bits(relative_error);
    int status = rdp_ops_check_values(caller, values, count);
    if (!status)
        status = check_question(fractions, fraction_count, relative_error, policy, quantiles);
    if (!status && !rdp_sketch_make(&own, values, count, bits))
        status = RDP_REFUSE(REDOP_ERR_NO_MEMORY, "%s: no memory for the sketch", caller);
    if (!status)
        status = redop_create_sparse_sum(REDOP_TYPE_INT64, &sum);
    int64_t terms = 2 * bits + (policy == REDOP_NAN_IGNORE);
    int64_t facts[FACT_COUNT] = {status, own.has_nan, own.most, -own.least, terms, -terms};
    status = settle(facts, comm);

    void *merged = NULL;
    size_t size = 0;
    if (!status && !(facts[HAS_NAN] && policy == REDOP_NAN_PROPAGATE)) {
        status =
            redop_allreducev(own.bins, own.count * sizeof *own.bins, &merged, &size, sum, comm);
        if (status)
            redop_fail(status, "%s: %s", caller, redop_last_error());
    }
    redop_sparse_int64 *bins = merged;
    size_t bin_count = size / sizeof *bins;
    for (size_t i = 1; i < bin_count; i++)
        bins[i].value += bins[i - 1].value;
    for (size_t i = 0; i < fraction_count && !status; i++)
        quantiles[i] = bin_count ? answer(bins, bin_count, facts, fractions[i]) : NAN;
    free(merged);
    free(own.bins);
    redop_free(&sum);
    return status;
}
