/* The samples' arithmetic again, one element at a time, and a sweep that compares a loop with it.
 */
#ifndef EVERY_LENGTH_H
#define EVERY_LENGTH_H

#include "samples.h"

#include <string.h>

enum { ROW_WORDS = 5, LONGEST_RUN = 140, RUN_BYTES = 4096, WORST_SHIFT = 64 };

static const capped_state cap = {0.75f};
static const damped_state damping = {0.3};
static const row_state weight = {31};

typedef union {
    float f[2];
    double d;
    uint8_t u8;
    int16_t i16;
    uint32_t u32[ROW_WORDS];
} value;

typedef struct {
    const redop_kernel *kernel;
    const void *state;
    size_t size;
} sample;

static const sample samples[] = {{&capped, &cap, 4},    {&damped, &damping, 8},
                                 {&rotate, NULL, 8},    {&saturate, NULL, 1},
                                 {&affine, NULL, 16},   {&row, &weight, 4 * ROW_WORDS},
                                 {&difference, NULL, 2}};
enum { SAMPLE_COUNT = sizeof samples / sizeof *samples };

/* volatile keeps each product rounded, whatever the compiler's settings. */
static inline value reference(const redop_kernel *kernel, value a, value b)
{
    if (kernel == &capped) {
        b.f[0] = a.f[0] + b.f[0] < cap.cap ? a.f[0] + b.f[0] : cap.cap;
    } else if (kernel == &damped) {
        volatile double product = a.d * damping.factor;
        b.d = a.d < b.d ? product + b.d : b.d;
    } else if (kernel == &rotate) {
        volatile float p[] = {a.f[0] * b.f[0], a.f[1] * b.f[1], a.f[0] * b.f[1], a.f[1] * b.f[0]};
        b.f[0] = p[0] - p[1];
        b.f[1] = p[2] + p[3];
    } else if (kernel == &saturate) {
        b.u8 = a.u8 > 255 - b.u8 ? 255 : a.u8 + b.u8;
    } else if (kernel == &affine) {
        b.u32[2] += a.u32[2] * b.u32[1];
        b.u32[1] *= a.u32[1];
    } else if (kernel == &row) {
        for (int i = 0; i < ROW_WORDS; i++)
            b.u32[i] = b.u32[i] * weight.weight + a.u32[i];
    } else {
        b.i16 = (int16_t)((a.i16 - b.i16) & 0x7fff);
    }
    return b;
}

/* Bytes that are no NaN when read as floats or doubles, and whose sums and products round. */
static inline void fill(const sample *s, unsigned char *bytes, size_t count, uint32_t seed)
{
    for (size_t i = 0; i < count * s->size; i++) {
        seed = seed * 1664525 + 1013904223;
        bytes[i] = seed >> 24;
        if (s->kernel == &damped ? i % 8 >= 6 : s->size >= 4 && i % 4 == 3)
            bytes[i] =
                s->kernel == &damped && i % 8 == 6 ? bytes[i] | 0xe0 : (bytes[i] & 0x80) | 0x3f;
    }
}

static inline void combine_by_reference(const sample *s, const unsigned char *in,
                                        unsigned char *inout, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        value a = {0}, b = {0};
        memcpy(&a, in + i * s->size, s->size);
        memcpy(&b, inout + i * s->size, s->size);
        b = reference(s->kernel, a, b);
        memcpy(inout + i * s->size, &b, s->size);
    }
}

typedef void combine_fn(const void *in, void *inout, size_t count, const void *context);

/* Whether combine gives the reference's bits, and touches nothing else, at every length and with
 * each operand at every multiple of step from a 64-byte boundary. */
static inline bool agrees_at_every_length(const sample *s, size_t step, combine_fn *combine,
                                          const void *context)
{
    _Alignas(64) unsigned char a[RUN_BYTES], b[RUN_BYTES], c[RUN_BYTES], in[RUN_BYTES],
        inout[RUN_BYTES], expected[RUN_BYTES];
    fill(s, a, LONGEST_RUN, 1);
    fill(s, b, LONGEST_RUN, 2);
    memcpy(c, b, LONGEST_RUN * s->size);
    combine_by_reference(s, a, c, LONGEST_RUN);
    for (size_t shift = 0; shift < WORST_SHIFT; shift += step) {
        for (size_t count = 0; count <= LONGEST_RUN; count++) {
            size_t in_shift = (shift + count % 3 * step) % WORST_SHIFT;
            memcpy(in + in_shift, a, count * s->size);
            memset(inout, 0xa5, RUN_BYTES);
            memset(expected, 0xa5, RUN_BYTES);
            memcpy(inout + shift, b, count * s->size);
            memcpy(expected + shift, c, count * s->size);
            combine(in + in_shift, inout + shift, count, context);
            if (memcmp(inout, expected, RUN_BYTES) != 0 ||
                memcmp(in + in_shift, a, count * s->size) != 0)
                return false;
        }
    }
    return true;
}

#endif
