#include "kernels.h"

#include <redop/kernel.h>

REDOP_KERNEL(
    blend, typedef double blend_elem; typedef struct { double weight, cap; } blend_state;

    static inline blend_elem blend_combine(blend_elem a, blend_elem b, const blend_state *s) {
        double mixed = a * s->weight + b / 3 - a;
        return mixed < s->cap ? mixed : s->cap;
    })

REDOP_KERNEL(
    byte_sum, typedef unsigned char byte_sum_elem; typedef void byte_sum_state;

    static inline byte_sum_elem byte_sum_combine(byte_sum_elem a, byte_sum_elem b,
                                                 const byte_sum_state *s) {
        return (byte_sum_elem)(a + b);
    })

REDOP_KERNEL(
    affine, typedef struct { uint32_t scale, shift, steps; } affine_elem;
    typedef struct { uint32_t toll; } affine_state;

    static inline affine_elem affine_combine(affine_elem a, affine_elem b, const affine_state *s) {
        affine_elem both = {a.scale * b.scale, a.shift * b.scale + b.shift,
                            a.steps + b.steps + s->toll};
        return both;
    })

/* An element is any number of affine maps, and one last word that is left alone. The scale is read
 * after it is written, so operands that overlap give another result. */
REDOP_KERNEL_PTR(
    chain, typedef uint32_t chain_elem; typedef void chain_state;

    static inline void chain_combine(const chain_elem *in, chain_elem *inout, size_t size,
                                     const chain_state *s) {
        for (size_t i = 0; i + 2 < size / sizeof *in; i += 2) {
            inout[i + 1] += in[i + 1] * inout[i];
            inout[i] *= 3;
            inout[i] *= in[i] * 0xaaaaaaabu;
        }
    })

REDOP_KERNEL_RUN(
    chain_run, typedef uint32_t chain_run_elem; typedef void chain_run_state;

    static inline void chain_run_combine(const chain_run_elem *in, chain_run_elem *inout,
                                         size_t count, size_t size, const chain_run_state *s) {
        size_t words = size / sizeof *in;
        for (size_t start = 0; start < count * words; start += words) {
            for (size_t i = start; i + 2 < start + words; i += 2) {
                inout[i + 1] += in[i + 1] * inout[i];
                inout[i] *= in[i];
            }
        }
    })

const redop_kernel *const blend_kernel = &blend;
const redop_kernel *const byte_sum_kernel = &byte_sum;
const redop_kernel *const affine_kernel = &affine;
const redop_kernel *const chain_kernel = &chain;
const redop_kernel *const chain_run_kernel = &chain_run;
