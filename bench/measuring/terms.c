#include "terms.h"
#include "support/failure.h"
#include "support/util.h"

#include <float.h>
#include <math.h>

static double random_term(const operation *op, uint64_t seed)
{
    const uint64_t exponent_mask = (uint64_t)0x7ff << 52;
    uint64_t binades = (uint64_t)op->binades, lowest = binades < 1023 ? 1023 - binades / 2 : 1;
    uint64_t bits = scramble(seed);
    bits = (bits & ~exponent_mask) | (lowest + (scramble(bits) >> 32) * binades / 0x100000000)
                                         << 52;
    double term;
    memcpy(&term, &bits, sizeof term);
    return term;
}

static double remainder_of(int rank, size_t shift)
{
    return (double)(1 + rank + shift % 1000);
}

/* Random values, then their negatives in reverse, then a whole number: all that is left. A dot
 * product has a second such array, with no change of sign, that ends in 1. */
void write_terms(const operation *op, double *terms, size_t count, size_t shift)
{
    size_t pairs = (count - 1) / 2;
    uint64_t seed = scramble(shift * (size_t)world_size + (size_t)world_rank);
    for (size_t i = 0; i < pairs; i++) {
        terms[i] = random_term(op, seed + i);
        terms[2 * pairs - 1 - i] = -terms[i];
    }
    terms[2 * pairs] = 0;
    terms[count - 1] = remainder_of(world_rank, shift);
    if (!op->dot)
        return;
    double *factors = terms + count;
    for (size_t i = 0; i < pairs; i++)
        factors[i] = factors[2 * pairs - 1 - i] = random_term(op, seed + pairs + i);
    factors[2 * pairs] = factors[count - 1] = 1;
}

void check_total(const contender *self, const double *terms, size_t count, size_t shift,
                 double total)
{
    const operation *op = self->chosen->operation;
    double expected = 0, tolerance = 0;
    for (int rank = 0; rank < world_size; rank++)
        expected += remainder_of(rank, shift);
    if (self->variant->outcome == ROUNDED_TOTAL) {
        /* The bound on the rounding error of a sum in any order. */
        for (size_t i = 0; i < count; i++)
            tolerance += fabs(terms[i] * (op->dot ? terms[count + i] : 1)) * DBL_EPSILON;
        PMPI_Allreduce(MPI_IN_PLACE, &tolerance, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
        tolerance *= (double)count + world_size;
    }
    if (!(fabs(total - expected) <= tolerance))
        fail("wrong result from %s at size %s, rank %d, index 0: it is %.17g, not %.17g",
             self->name, describe_size(count * op->size).text, world_rank, total, expected);
}
