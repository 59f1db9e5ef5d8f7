/* The record: runs down its table of fields once for each block of records. Values are moved with
 * memcpy, since a packed struct's fields may lie anywhere. */
#ifndef RDP_RECORD_KERNEL_H
#define RDP_RECORD_KERNEL_H

#include "kernel_text.h"

#include <redop/ops.h>

/* clang-format off */

/* NAME applies `result`, an expression in a and b, to one field of count records. A short field is
 * walked across the records, and a long one along itself, which vectorises. */
#define RDP_RECORD_LOOP(name, type, result)                                                        \
    static inline void name##_at(const unsigned char *in, unsigned char *inout, uint64_t key)      \
    {                                                                                              \
        type a, b;                                                                                 \
        memcpy(&a, in, sizeof a);                                                                  \
        memcpy(&b, inout, sizeof b);                                                               \
        b = (type)(result);                                                                        \
        memcpy(inout, &b, sizeof b);                                                               \
    }                                                                                              \
                                                                                                   \
    static inline void name(const unsigned char *__restrict in, unsigned char *__restrict inout,   \
                            size_t count, size_t size, size_t bytes, uint64_t key)                 \
    {                                                                                              \
        if (bytes < record_long_field)                                                             \
            for (size_t first = 0; first != bytes; first += sizeof(type))                          \
                for (size_t at = first; at < count * size; at += size)                             \
                    name##_at(in + at, inout + at, key);                                           \
        else                                                                                       \
            for (size_t first = 0; first < count * size; first += size)                            \
                for (size_t i = 0; i < bytes / sizeof(type); i++)                                  \
                    name##_at(in + first + i * sizeof(type), inout + first + i * sizeof(type), key); \
    }

/* Signed integers share these. The key is XORed on to make a maximum or a signed order an unsigned
 * minimum; for the logical rules it is 0 for OR and 1 for AND. */
#define RDP_RECORD_INTEGER_LOOPS(X, width)                                                         \
    X(record_sum_##width, uint##width##_t, a + b)                                                  \
    X(record_product_##width, uint##width##_t, 1u * a * b)                                         \
    X(record_extreme_##width, uint##width##_t,                                                     \
      (uint##width##_t)(a ^ key) < (uint##width##_t)(b ^ key) ? a : b)                             \
    X(record_logical_##width, uint##width##_t, (a != 0) + (b != 0) > (int)key)

#define RDP_RECORD_REAL_LOOPS(X, width)                                                            \
    X(record_real_sum_##width, RDP_REAL_##width, a + b)                                            \
    X(record_real_product_##width, RDP_REAL_##width, a * b)                                        \
    X(record_real_min_##width, int##width##_t, record_##width##_pick(a, b, 0))                     \
    X(record_real_max_##width, int##width##_t, record_##width##_pick(a, b, 1))

/* The bitwise rules go byte by byte. The key is all ones for OR, by De Morgan's law. */
#define RDP_RECORD_LOOPS(X)                                                                        \
    RDP_RECORD_INTEGER_LOOPS(X, 8) RDP_RECORD_INTEGER_LOOPS(X, 16)                                 \
    RDP_RECORD_INTEGER_LOOPS(X, 32) RDP_RECORD_INTEGER_LOOPS(X, 64)                                \
    RDP_RECORD_REAL_LOOPS(X, 32) RDP_RECORD_REAL_LOOPS(X, 64)                                      \
    X(record_bitwise, uint8_t, ((a ^ key) & (b ^ key)) ^ key)

/* Two numbers' bits compare as integers, in reverse if both are negative. */
#define RDP_RECORD_PICK(width)                                                                     \
    static inline int##width##_t record_##width##_pick(int##width##_t a, int##width##_t b,         \
                                                       int largest)                                \
    {                                                                                              \
        int##width##_t low = a < b ? a : b, high = a < b ? b : a;                                  \
        int##width##_t best = (high < 0) == largest ? low : high;                                  \
        int any_nan = ((a & RDP_MAGNITUDE_##width) > RDP_INFINITY_##width) |                       \
                      ((b & RDP_MAGNITUDE_##width) > RDP_INFINITY_##width);                        \
        return any_nan ? RDP_NAN_##width : best;                                                   \
    }

#define RDP_RECORD_NAME(name, type, result) name##_loop,
#define RDP_RECORD_CASE(name, type, result)                                                        \
    case name##_loop:                                                                              \
        name(from, to, now, size, field->bytes, field->key);                                       \
        break;

RDP_KERNEL_RUN(record,
    enum { RDP_RECORD_LOOPS(RDP_RECORD_NAME) record_loop_count };
    enum { record_long_field = 32 };

    typedef struct { uint64_t key; uint32_t offset, bytes; } record_field;
    typedef unsigned char record_elem;
    typedef struct {
        uint32_t field_count;
        uint32_t block; /* records that stay in cache from one field to the next */
        unsigned char loops[REDOP_MAX_FIELDS];
        record_field fields[REDOP_MAX_FIELDS];
    } record_state;

    RDP_RECORD_PICK(32)
    RDP_RECORD_PICK(64)
    RDP_RECORD_LOOPS(RDP_RECORD_LOOP)

    static inline void record_combine(const record_elem *in, record_elem *inout, size_t count,
                                      size_t size, const record_state *s)
    {
        for (size_t done = 0; done < count; done += s->block) {
            size_t now = count - done < s->block ? count - done : s->block;
            for (uint32_t i = 0; i < s->field_count; i++) {
                const record_field *field = &s->fields[i];
                const record_elem *from = in + done * size + field->offset;
                record_elem *to = inout + done * size + field->offset;
                switch (s->loops[i]) {
                    RDP_RECORD_LOOPS(RDP_RECORD_CASE)
                }
            }
        }
    }
)
/* clang-format on */

#endif
