/* The two accumulators, their rounding, and the collectives. All of it is integer arithmetic. */
#include "ops/create.h"
#include "ops/exact_add.h"
#include "ops/exact_kernel.h"

#include <stdatomic.h>
#include <string.h>

_Static_assert(sizeof(exact_sum_elem) == sizeof(redop_accumulator) &&
                   sizeof(exact_dot_elem) == sizeof(redop_dot_accumulator),
               "the kernels have the public layouts");

#define INFINITY_BITS UINT64_C(0x7ff0000000000000)
#define NAN_BITS UINT64_C(0x7ff8000000000000)

enum { LARGEST_SHIFT = 2045, MOST_WORDS = RDP_EXACT_DOT_LIMBS + 1 };

/* What sets a sum's accumulator apart from a dot product's. */
typedef struct format {
    const rdp_exact_terms *terms;
    const redop_kernel *kernel;
    _Atomic(redop_op *) *shared_op;
    unsigned extra_bits;        /* below a double's lowest */
    int limit;                  /* as a power of 2 */
    const char *x, *y, *result; /* the arguments' names */
} format;

static _Atomic(redop_op *) sum_op, dot_op;
static const format of_sum = {&rdp_exact_values, &exact_sum, &sum_op, 0, 1101,
                              "values",          "values",   "sum"};
static const format of_dot = {
    &rdp_exact_products, &exact_dot, &dot_op, DOT_EXTRA_BITS, 2139, "x", "y", "dot"};

static void subtract(const uint64_t *from, const uint64_t *amount, size_t limbs,
                     uint64_t *difference)
{
    bool borrow = false;
    for (size_t i = 0; i < limbs; i++) {
        uint64_t a = from[i], b = amount[i];
        difference[i] = a - b - borrow;
        borrow = (a < b) | ((a == b) & borrow);
    }
}

static int accumulate(const char *caller, const format *as, const double *x, const double *y,
                      size_t count, uint64_t *words)
{
    if ((!x || !y) && count > 0)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: %s is NULL, but count is %zu", caller,
                          x ? as->y : as->x, count);
    rdp_exact_total total;
    int status = rdp_ops_check_values(caller, x, count);
    if (!status)
        status = rdp_exact_add(as->terms, x, y, count, &total);
    if (status)
        return status;
    subtract(total.magnitude[0], total.magnitude[1], as->terms->limbs, words);
    words[as->terms->limbs] = total.flags;
    return REDOP_SUCCESS;
}

static int check(const char *caller, const format *as, const char *name, const uint64_t *words)
{
    if (!words)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: %s is NULL", caller, name);
    if (words[as->terms->limbs] >= RDP_EXACT_REFUSED)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: %s holds no sum: start from all zeros", caller, name);
    return REDOP_SUCCESS;
}

static int add(const char *caller, const format *as, uint64_t *words, const double *x,
               const double *y, size_t count)
{
    uint64_t more[MOST_WORDS];
    int status = check(caller, as, "accumulator", words);
    if (!status)
        status = accumulate(caller, as, x, y, count, more);
    if (!status)
        exact_sum_merge(more, words, as->terms->limbs);
    return status;
}

static int merge(const char *caller, const format *as, uint64_t *words, const uint64_t *other)
{
    int status = check(caller, as, "accumulator", words);
    if (!status)
        status = check(caller, as, "other", other);
    if (!status)
        exact_sum_merge(other, words, as->terms->limbs);
    return status;
}

/* The bits of the double nearest to a magnitude. */
static uint64_t round_magnitude(const format *as, const uint64_t *limbs)
{
    size_t top = as->terms->limbs - 1;
    while (top > 0 && limbs[top] == 0)
        top--;
    size_t highest = 64 * top + 63 - (size_t)__builtin_clzll(limbs[top] | 1);
    size_t shift =
        highest > as->extra_bits + FRACTION_BITS ? highest - as->extra_bits - FRACTION_BITS : 0;
    if (shift > LARGEST_SHIFT)
        return INFINITY_BITS;

    size_t lowest = as->extra_bits + shift, limb = lowest / 64, bit = lowest % 64;
    uint64_t significand = limbs[limb] >> bit | limbs[limb + 1] << 1 << (63 - bit);
    uint64_t next = limb > 0 ? limbs[limb - 1] : 0;
    uint64_t dropped = limbs[limb] << 1 << (63 - bit) | next >> bit,
             below = next << 1 << (63 - bit);
    for (size_t i = 0; i + 1 < limb; i++)
        below |= limbs[i];
    dropped |= (below != 0) | (significand & 1);
    /* The leading bit adds 1 to the exponent, and rounding up may carry as far as infinity. */
    return ((uint64_t)shift << FRACTION_BITS) + significand + (dropped > SIGN_BIT);
}

static uint64_t round_to_bits(const format *as, const uint64_t *words)
{
    size_t limbs = as->terms->limbs;
    uint64_t flags = words[limbs];
    bool plus = flags & RDP_EXACT_SAW_PLUS_INFINITY, minus = flags & RDP_EXACT_SAW_MINUS_INFINITY;
    if (flags & RDP_EXACT_SAW_NAN || (plus && minus))
        return NAN_BITS;
    if (plus || minus)
        return INFINITY_BITS | (minus ? SIGN_BIT : 0);
    if (flags == RDP_EXACT_SAW_TERM)
        return SIGN_BIT;
    if (!(words[limbs - 1] & SIGN_BIT))
        return round_magnitude(as, words);
    uint64_t magnitude[MOST_WORDS] = {0};
    subtract(magnitude, words, limbs, magnitude);
    return SIGN_BIT | round_magnitude(as, magnitude);
}

static int round_once(const char *caller, const format *as, const uint64_t *words, double *result)
{
    if (!result)
        return redop_fail(REDOP_ERR_ARG, "%s: %s is NULL", caller, as->result);
    int status = check(caller, as, "accumulator", words);
    if (status)
        return status;
    if (words[as->terms->limbs] & RDP_EXACT_OVERFLOWED)
        return redop_fail(REDOP_ERR_LIMIT, "%s: the sum passed 2^%d, and is lost", caller,
                          as->limit);
    uint64_t bits = round_to_bits(as, words);
    memcpy(result, &bits, sizeof bits);
    return REDOP_SUCCESS;
}

/* One op serves every call, until it ends with MPI. Another thread may still be looking at one that
 * has ended, so that is freed only when the next one is replaced. */
static int shared_op(const char *caller, const format *as, redop_op **op)
{
    static _Atomic(redop_op *) ended_ops[2];
    *op = atomic_load(as->shared_op);
    if (redop_mpi_op(*op) != MPI_OP_NULL)
        return REDOP_SUCCESS;
    redop_op *made = NULL;
    int status = rdp_ops_create(caller, as->kernel, NULL, NULL, &made);
    if (status)
        return status;
    redop_op *unused = made;
    if (atomic_compare_exchange_strong(as->shared_op, op, made)) {
        unused = atomic_exchange(&ended_ops[as == &of_dot], *op);
        *op = made;
    }
    redop_free(&unused);
    return REDOP_SUCCESS;
}

static int add_across_ranks(const char *caller, const format *as, const double *x, const double *y,
                            size_t count, double *result, MPI_Comm comm)
{
    redop_op *op;
    int status = shared_op(caller, as, &op);
    if (status)
        return status;

    /* A rank with bad arguments still takes part, to tell the others. */
    uint64_t mine[MOST_WORDS], all[MOST_WORDS];
    int own_status = result ? accumulate(caller, as, x, y, count, mine)
                            : RDP_REFUSE(REDOP_ERR_ARG, "%s: %s is NULL", caller, as->result);
    if (own_status) {
        memset(mine, 0, sizeof mine);
        mine[as->terms->limbs] = RDP_EXACT_REFUSED;
    }
    status = redop_allreduce(mine, all, 1, redop_mpi_type(op), op, comm);
    if (status)
        return redop_fail(status, "%s: %s", caller, redop_last_error());
    if (own_status)
        return own_status;
    if (all[as->terms->limbs] & RDP_EXACT_REFUSED)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: another rank's call was refused, and its message says why", caller);
    return round_once(caller, as, all, result);
}

#define WORDS_OF(accumulator) ((accumulator) ? (accumulator)->words : NULL)

int redop_create_exact_sum(redop_op **op)
{
    return rdp_ops_create(__func__, &exact_sum, NULL, NULL, op);
}

int redop_exact_sum(const double *values, size_t count, double *sum, MPI_Comm comm)
{
    return add_across_ranks(__func__, &of_sum, values, values, count, sum, comm);
}

int redop_accumulator_add(redop_accumulator *accumulator, const double *values, size_t count)
{
    return add(__func__, &of_sum, WORDS_OF(accumulator), values, values, count);
}

int redop_accumulator_merge(redop_accumulator *accumulator, const redop_accumulator *other)
{
    return merge(__func__, &of_sum, WORDS_OF(accumulator), WORDS_OF(other));
}

int redop_accumulator_round(const redop_accumulator *accumulator, double *sum)
{
    return round_once(__func__, &of_sum, WORDS_OF(accumulator), sum);
}

int redop_exact_dot(const double *x, const double *y, size_t count, double *dot, MPI_Comm comm)
{
    return add_across_ranks(__func__, &of_dot, x, y, count, dot, comm);
}

int redop_dot_accumulator_add(redop_dot_accumulator *accumulator, const double *x, const double *y,
                              size_t count)
{
    return add(__func__, &of_dot, WORDS_OF(accumulator), x, y, count);
}

int redop_dot_accumulator_merge(redop_dot_accumulator *accumulator,
                                const redop_dot_accumulator *other)
{
    return merge(__func__, &of_dot, WORDS_OF(accumulator), WORDS_OF(other));
}

int redop_dot_accumulator_round(const redop_dot_accumulator *accumulator, double *dot)
{
    return round_once(__func__, &of_dot, WORDS_OF(accumulator), dot);
}
