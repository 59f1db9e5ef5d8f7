/* Kernels of every form, as C11 and C++17 both take them. */
#ifndef SAMPLES_H
#define SAMPLES_H

#include <redop/kernel.h>

REDOP_KERNEL(
    capped, typedef float capped_elem; typedef struct { float cap; } capped_state;

    static inline capped_elem capped_combine(capped_elem a, capped_elem b, const capped_state *s) {
        return a + b < s->cap ? a + b : s->cap;
    })

/* A multiply and an add that invite fusing, in a helper, under a condition. */
REDOP_KERNEL(
    damped, typedef double damped_elem; typedef struct { double factor; } damped_state;

    static inline double damp(double a, double b, double factor) { return a * factor + b; }

    static inline double damped_combine(double a, double b, const damped_state *s) {
        double mixed = damp(a, b, s->factor);
        return a < b ? mixed : b;
    })

REDOP_KERNEL(
    rotate, typedef struct { float re, im; } rotate_elem; typedef void rotate_state;

    static inline rotate_elem rotate_combine(rotate_elem a, rotate_elem b, const rotate_state *s) {
        rotate_elem c = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
        return c;
    })

REDOP_KERNEL(
    saturate, typedef uint8_t saturate_elem; typedef void saturate_state;

    static inline uint8_t saturate_combine(uint8_t a, uint8_t b, const saturate_state *s) {
        return (uint8_t)(a + b > 255 ? 255 : a + b);
    })

/* x -> scale * x + shift, composed. It does not commute, and has bytes at both ends that a datatype
 * may leave out. */
REDOP_KERNEL(
    affine, typedef struct { uint32_t head, scale, shift, tail; } affine_elem;
    typedef void affine_state;

    static inline affine_elem affine_combine(affine_elem a, affine_elem b, const affine_state *s) {
        affine_elem c = {b.head, a.scale * b.scale, a.shift * b.scale + b.shift, b.tail};
        return c;
    })

/* Rows of words, as many as size holds. It would go wrong if in were inout. */
REDOP_KERNEL_PTR(
    row, typedef uint32_t row_elem; typedef struct { uint32_t weight; } row_state;

    static inline void row_combine(const row_elem *in, row_elem *inout, size_t size,
                                   const row_state *s) {
        for (size_t i = 0; i < size / sizeof *in; i++)
            inout[i] *= s->weight;
        for (size_t i = 0; i < size / sizeof *in; i++)
            inout[i] += in[i];
    })

REDOP_KERNEL_RUN(
    difference, typedef int16_t difference_elem; typedef void difference_state;

    static inline void difference_combine(const int16_t *in, int16_t *inout, size_t count,
                                          size_t size, const difference_state *s) {
        for (size_t i = 0; i < count * size / sizeof *in; i++)
            inout[i] = (in[i] - inout[i]) & 0x7fff;
    })

#endif
