/* The accumulator, its rounding, and the collective sum. All of it is integer arithmetic. */
#include "ops/create.h"
#include "ops/exact_add.h"
#include "ops/exact_kernel.h"

#include <stdatomic.h>
#include <string.h>

_Static_assert(sizeof(exact_sum_elem) == sizeof(redop_accumulator) &&
                   (int)exact_sum_limbs == (int)RDP_EXACT_LIMBS,
               "the kernel has the public layout");

#define SIGN_BIT (UINT64_C(1) << 63)
#define INFINITY_BITS UINT64_C(0x7ff0000000000000)
#define NAN_BITS UINT64_C(0x7ff8000000000000)

enum { PRECISION = 53, LARGEST_SHIFT = 2045 };

int redop_create_exact_sum(redop_op **op)
{
    return rdp_ops_create(__func__, &exact_sum, NULL, NULL, op);
}

static void subtract(const uint64_t *from, const uint64_t *amount, uint64_t *difference)
{
    bool borrow = false;
    for (int i = 0; i < exact_sum_limbs; i++) {
        uint64_t a = from[i], b = amount[i];
        difference[i] = a - b - borrow;
        borrow = (a < b) | ((a == b) & borrow);
    }
}

static uint64_t zero_flags(const double *values, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        if (bits != SIGN_BIT)
            return exact_sum_saw_other_than_minus_zero;
    }
    return 0;
}

static int accumulate(const char *caller, const double *values, size_t count, exact_sum_elem *sum)
{
    rdp_exact_total total;
    int status = rdp_ops_check_values(caller, values, count);
    if (!status)
        status = rdp_exact_add(values, count, &total);
    if (status)
        return status;
    subtract(total.magnitude[0], total.magnitude[1], sum->limbs);
    sum->flags = (count > 0 ? exact_sum_saw_value : 0) | zero_flags(values, count) |
                 (total.nan ? exact_sum_saw_nan : 0) |
                 (total.infinity[0] ? exact_sum_saw_plus_infinity : 0) |
                 (total.infinity[1] ? exact_sum_saw_minus_infinity : 0);
    return REDOP_SUCCESS;
}

static int load(const char *caller, const redop_accumulator *accumulator, exact_sum_elem *sum)
{
    if (!accumulator)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: accumulator is NULL", caller);
    memcpy(sum, accumulator, sizeof *sum);
    if (sum->flags >= exact_sum_refused)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: the accumulator holds no sum: start from all zeros",
                          caller);
    return REDOP_SUCCESS;
}

int redop_accumulator_add(redop_accumulator *accumulator, const double *values, size_t count)
{
    exact_sum_elem sum, more;
    int status = load(__func__, accumulator, &sum);
    if (!status)
        status = accumulate(__func__, values, count, &more);
    if (status)
        return status;
    exact_sum_combine(&more, &sum, sizeof sum, NULL);
    memcpy(accumulator, &sum, sizeof sum);
    return REDOP_SUCCESS;
}

/* The bits of the double nearest to a magnitude. */
static uint64_t round_magnitude(const uint64_t *limbs)
{
    int top = exact_sum_limbs - 1;
    while (top > 0 && limbs[top] == 0)
        top--;
    /* Up to the end of the first normal binade, a double's bits are the count itself. */
    if (top == 0 && limbs[0] >> PRECISION == 0)
        return limbs[0];

    int zeros = __builtin_clzll(limbs[top]), shift = 64 * (top + 1) - zeros - PRECISION;
    if (shift > LARGEST_SHIFT)
        return INFINITY_BITS;
    uint64_t next = top > 0 ? limbs[top - 1] : 0;
    uint64_t leading = limbs[top] << zeros | next >> 1 >> (63 - zeros), below = next << zeros;
    for (int i = 0; i < top - 1; i++)
        below |= limbs[i];
    uint64_t significand = leading >> (64 - PRECISION);
    uint64_t dropped = leading << PRECISION | (below != 0) | (significand & 1);
    /* The leading bit adds 1 to the exponent, and rounding up may carry as far as infinity. */
    return ((uint64_t)shift << (PRECISION - 1)) + significand + (dropped > SIGN_BIT);
}

static uint64_t round_to_bits(const exact_sum_elem *sum)
{
    bool plus = sum->flags & exact_sum_saw_plus_infinity;
    bool minus = sum->flags & exact_sum_saw_minus_infinity;
    if (sum->flags & exact_sum_saw_nan || (plus && minus))
        return NAN_BITS;
    if (plus || minus)
        return INFINITY_BITS | (minus ? SIGN_BIT : 0);
    if (sum->flags == exact_sum_saw_value)
        return SIGN_BIT;
    if (!(sum->limbs[exact_sum_limbs - 1] & SIGN_BIT))
        return round_magnitude(sum->limbs);
    uint64_t magnitude[exact_sum_limbs] = {0};
    subtract(magnitude, sum->limbs, magnitude);
    return SIGN_BIT | round_magnitude(magnitude);
}

static int round_sum(const char *caller, const exact_sum_elem *sum, double *rounded)
{
    if (sum->flags & exact_sum_overflowed)
        return redop_fail(REDOP_ERR_LIMIT, "%s: the sum passed 2^1101, and is lost", caller);
    uint64_t bits = round_to_bits(sum);
    memcpy(rounded, &bits, sizeof bits);
    return REDOP_SUCCESS;
}

int redop_accumulator_round(const redop_accumulator *accumulator, double *sum)
{
    if (!sum)
        return redop_fail(REDOP_ERR_ARG, "%s: sum is NULL", __func__);
    exact_sum_elem exact;
    int status = load(__func__, accumulator, &exact);
    return status ? status : round_sum(__func__, &exact, sum);
}

/* One op serves every call, until MPI_Finalize ends it. */
static int shared_op(const char *caller, redop_op **op)
{
    static _Atomic(redop_op *) shared;
    *op = atomic_load(&shared);
    if (*op)
        return REDOP_SUCCESS;
    redop_op *made = NULL;
    int status = rdp_ops_create(caller, &exact_sum, NULL, NULL, &made);
    if (status)
        return status;
    if (atomic_compare_exchange_strong(&shared, op, made))
        *op = made;
    else
        redop_free(&made);
    return REDOP_SUCCESS;
}

int redop_exact_sum(const double *values, size_t count, double *sum, MPI_Comm comm)
{
    redop_op *op;
    int status = shared_op(__func__, &op);
    if (status)
        return status;

    /* A rank with bad arguments still takes part, to tell the others. */
    exact_sum_elem mine, all;
    int own_status = sum ? accumulate(__func__, values, count, &mine)
                         : RDP_REFUSE(REDOP_ERR_ARG, "%s: sum is NULL", __func__);
    if (own_status)
        mine = (exact_sum_elem){.flags = exact_sum_refused};
    status = redop_allreduce(&mine, &all, 1, redop_mpi_type(op), op, comm);
    if (status)
        return redop_fail(status, "%s: %s", __func__, redop_last_error());
    if (own_status)
        return own_status;
    if (all.flags & exact_sum_refused)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: another rank's call was refused, and its message says why",
                          __func__);
    return round_sum(__func__, &all, sum);
}
