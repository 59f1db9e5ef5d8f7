#include "subjects.h"
#include "kernels.h"

#include <stdlib.h>
#include <string.h>

subject subject_on_cpu(subject_name name, size_t size)
{
    const size_t sizes[SUBJECTS] = {8, 1, 12, 20, 28};
    const redop_kernel *kernels[SUBJECTS] = {blend_kernel, byte_sum_kernel, affine_kernel,
                                             chain_kernel, chain_run_kernel};
    subject made = {
        .name = name, .size = size ? size : sizes[name], .blend = {1.7, 0.8}, .toll = 5};
    const void *state = name == BLEND ? (void *)&made.blend : name == AFFINE ? &made.toll : NULL;
    EXPECT_OK(redop_create_kernel_sized(kernels[name], made.size, state,
                                        name == BYTE_SUM ? REDOP_COMMUTES : 0, &made.op));
    return made;
}

subject subject_on_device(subject_name name, size_t size)
{
    subject made = subject_on_cpu(name, size);
    EXPECT_OK(redop_set_device(made.op, device_kind(), device_index()));
    return made;
}

char *subject_values(const subject *tried, size_t count, uint64_t seed)
{
    size_t words = count * tried->size / 8 + 1;
    char *values = malloc(words * 8);
    EXPECT(values, "no memory");
    seed = harness_random(&seed);
    for (size_t i = 0; i < words; i++) {
        /* Odd scales, so that a product never decays to 0 and hides the order. */
        uint64_t bits = harness_random(&seed) | UINT64_C(0x100000001);
        double real = (double)(bits >> 11) * 0x1p-53;
        memcpy(values + i * 8, tried->name == BLEND ? (void *)&real : &bits, 8);
    }
    return values;
}

static void blend_one(const subject *tried, const double *in, double *inout)
{
    volatile double product = *in * tried->blend.weight; /* never fused */
    double mixed = product + *inout / 3 - *in;
    *inout = mixed < tried->blend.cap ? mixed : tried->blend.cap;
}

static void compose(const uint32_t *first, uint32_t *second)
{
    uint32_t scale = first[0] * second[0], shift = first[1] * second[0] + second[1];
    second[0] = scale;
    second[1] = shift;
}

int subject_reference(const void *in, void *inout, size_t count, MPI_Datatype type, void *tried)
{
    (void)type;
    const subject *self = tried;
    size_t words = self->size / 4;
    const uint32_t *left = in;
    uint32_t *right = inout;
    for (size_t i = 0; i < count; i++, left += words, right += words) {
        if (self->name == BYTE_SUM)
            ((unsigned char *)inout)[i] += ((const unsigned char *)in)[i];
        else if (self->name == BLEND)
            blend_one(self, (const double *)in + i, (double *)inout + i);
        else
            for (size_t j = 0; j + 2 < words; j += 2)
                compose(left + j, right + j);
        if (self->name == AFFINE)
            right[2] += left[2] + self->toll;
    }
    return 0;
}

char *subject_total(subject *tried, size_t count, int ranks)
{
    char *total = subject_values(tried, count, (uint64_t)ranks - 1);
    for (int rank = ranks - 2; rank >= 0; rank--) {
        char *values = subject_values(tried, count, (uint64_t)rank);
        subject_reference(values, total, count, MPI_DATATYPE_NULL, tried);
        free(values);
    }
    return total;
}
