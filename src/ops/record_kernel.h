/* The record: runs down its table of fields once for each block of records. Values are moved with
 * memcpy, since a packed struct's fields may lie anywhere. */
#ifndef RDP_RECORD_KERNEL_H
#define RDP_RECORD_KERNEL_H

#include "exact_text.h"
#include "kernel_text.h"

#include <redop/ops.h>

/* clang-format off */

/* NAME_at applies `result`, an expression in a and b, to one value. */
#define RDP_RECORD_AT(name, type, result)                                                          \
    static inline void name##_at(const unsigned char *in, unsigned char *inout, uint64_t key)      \
    {                                                                                              \
        type a, b;                                                                                 \
        memcpy(&a, in, sizeof a);                                                                  \
        memcpy(&b, inout, sizeof b);                                                               \
        b = (type)(result);                                                                        \
        memcpy(inout, &b, sizeof b);                                                               \
    }

/* NAME applies NAME_at to one field of count records. A short field is walked across the records,
 * and a long one along itself, which vectorises. */
#define RDP_RECORD_LOOP(name, type, result)                                                        \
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
    X(record_real_max_##width, int##width##_t, record_##width##_pick(a, b, -1))

/* The bitwise rules go byte by byte. The key is all ones for OR, by De Morgan's law. */
#define RDP_RECORD_SCALARS(X)                                                                      \
    RDP_RECORD_INTEGER_LOOPS(X, 8) RDP_RECORD_INTEGER_LOOPS(X, 16)                                 \
    RDP_RECORD_INTEGER_LOOPS(X, 32) RDP_RECORD_INTEGER_LOOPS(X, 64)                                \
    RDP_RECORD_REAL_LOOPS(X, 32) RDP_RECORD_REAL_LOOPS(X, 64)                                      \
    X(record_bitwise, uint8_t, ((a ^ key) & (b ^ key)) ^ key)

/* These have no expression, but a NAME_at of their own. */
#define RDP_RECORD_LOOPS(X)                                                                        \
    RDP_RECORD_SCALARS(X)                                                                          \
    X(record_exact_sum, uint64_t[RDP_EXACT_SUM_LIMBS + 1], )                                       \
    X(record_exact_dot, uint64_t[RDP_EXACT_DOT_LIMBS + 1], )                                       \
    X(record_arg_32, record_arg_32_elem, )                                                         \
    X(record_arg_64, record_arg_64_elem, )

#define RDP_RECORD_EXACT(name, limbs)                                                              \
    static inline void name##_at(const unsigned char *in, unsigned char *inout, uint64_t key)      \
    {                                                                                              \
        record_limb_merge(in, inout, limbs);                                                       \
    }

/* The key is 1 for an argmax. Padding is cleared, so that no byte depends on the order. */
#define RDP_RECORD_INDEXED(name, width)                                                            \
    RDP_INDEXED_TEXT(name, width)                                                                  \
                                                                                                   \
    static inline void name##_at(const unsigned char *in, unsigned char *inout, uint64_t key)      \
    {                                                                                              \
        name##_state order = {(int)key, 0};                                                        \
        name##_elem a, b;                                                                          \
        memcpy(&a, in, sizeof a);                                                                  \
        memcpy(&b, inout, sizeof b);                                                               \
        int64_t wins = -name##_beats(a, b, &order), index = (a.index & wins) | (b.index & ~wins);  \
        int##width##_t bits = name##_select((int##width##_t)wins, name##_bits(a.value),            \
                                            name##_bits(b.value));                                 \
        memset(inout, 0, sizeof b);                                                                \
        memcpy(inout, &bits, sizeof bits);                                                         \
        memcpy(inout + sizeof b - sizeof index, &index, sizeof index);                             \
    }

/* A record with no holes whose values are all as wide is a flat array with a repeating pattern of
 * rules, so it is combined in whole vectors: each lane works out every rule, and masks keep one. */
#define RDP_RECORD_LANES(width)                                                                    \
    typedef struct {                                                                               \
        int##width##_t real_sum[record_pattern_bytes * 8 / width];                                 \
        int##width##_t integer_sum[record_pattern_bytes * 8 / width];                              \
        int##width##_t largest[record_pattern_bytes * 8 / width];                                  \
    } record_##width##_pattern;                                                                    \
    RDP_ORDER_TEXT(record_##width, width)                                                          \
                                                                                                   \
    static inline void record_##width##_lanes(const unsigned char *__restrict in,                  \
                                              unsigned char *__restrict inout, size_t bytes,       \
                                              const record_##width##_pattern *pattern)             \
    {                                                                                              \
        for (size_t i = 0; i < bytes / (width / 8); i++) {                                         \
            int##width##_t a, b, real = pattern->real_sum[i], integer = pattern->integer_sum[i];   \
            memcpy(&a, in + i * sizeof a, sizeof a);                                               \
            memcpy(&b, inout + i * sizeof b, sizeof b);                                            \
            int##width##_t sum = record_##width##_bits(record_##width##_real(a & real) +           \
                                                       record_##width##_real(b & real));           \
            sum |= (int##width##_t)((uint##width##_t)a + (uint##width##_t)b) & integer;            \
            b = sum | (record_##width##_pick(a, b, pattern->largest[i]) & ~(real | integer));      \
            memcpy(inout + i * sizeof b, &b, sizeof b);                                            \
        }                                                                                          \
    }

#define RDP_RECORD_NAME(name, type, result) name##_loop,
#define RDP_RECORD_CASE(name, type, result)                                                        \
    case name##_loop:                                                                              \
        name(in + field->offset, inout + field->offset, count, size, field->bytes, field->key);    \
        break;
#define RDP_RECORD_VALUE_CASE(name, type, result)                                                  \
    case name##_loop:                                                                              \
        name##_at(in + at, inout + at, field->key);                                                \
        at += sizeof(type);                                                                        \
        break;

#define RDP_RECORD_STRUCT_TEXT                                                                     \
    static inline uint64_t record_limb_load(const unsigned char *limbs, size_t i)                  \
    {                                                                                              \
        uint64_t limb;                                                                             \
        memcpy(&limb, limbs + i * sizeof limb, sizeof limb);                                       \
        return limb;                                                                               \
    }                                                                                              \
                                                                                                   \
    static inline void record_limb_store(unsigned char *limbs, size_t i, uint64_t limb)            \
    {                                                                                              \
        memcpy(limbs + i * sizeof limb, &limb, sizeof limb);                                       \
    }                                                                                              \
                                                                                                   \
    RDP_EXACT_MERGE_TEXT(record_limb, unsigned char)                                               \
    RDP_RECORD_EXACT(record_exact_sum, RDP_EXACT_SUM_LIMBS)                                        \
    RDP_RECORD_EXACT(record_exact_dot, RDP_EXACT_DOT_LIMBS)                                        \
    RDP_RECORD_INDEXED(record_arg_32, 32)                                                          \
    RDP_RECORD_INDEXED(record_arg_64, 64)

/* The text for a list of loops, with what they need beyond the scalars. */
#define RDP_RECORD_TEXT(LOOPS, ...)                                                                \
    enum { LOOPS(RDP_RECORD_NAME) record_loop_count };                                             \
    enum { record_long_field = 32, record_pattern_bytes = 960 };                                   \
    enum { record_on_gpu = sizeof 'c' == 1 }; /* only there is this text C++ */                    \
                                                                                                   \
    RDP_RECORD_LANES(32)                                                                           \
    RDP_RECORD_LANES(64)                                                                           \
    __VA_ARGS__                                                                                    \
    RDP_RECORD_SCALARS(RDP_RECORD_AT)                                                              \
    LOOPS(RDP_RECORD_LOOP)                                                                         \
                                                                                                   \
    typedef struct { uint64_t key; uint32_t offset, bytes; } record_field;                         \
    typedef struct {                                                                               \
        uint32_t count;                                                                            \
        unsigned char loops[REDOP_MAX_FIELDS];                                                     \
        record_field fields[REDOP_MAX_FIELDS];                                                     \
    } record_table;                                                                                \
    typedef unsigned char record_elem;                                                             \
    typedef struct {                                                                               \
        union {                                                                                    \
            record_table table;                                                                    \
            record_32_pattern narrow;                                                              \
            record_64_pattern wide;                                                                \
        } plan;                                                                                    \
        uint32_t block; /* records in a pattern, or that stay in cache from field to field */       \
        uint32_t lane_bytes; /* 0 for a table */                                                   \
    } record_state;                                                                                \
                                                                                                   \
    static inline void record_by_table(const record_elem *in, record_elem *inout, size_t count,    \
                                       size_t size, const record_table *table)                     \
    {                                                                                              \
        for (uint32_t i = 0; i < table->count; i++) {                                              \
            const record_field *field = &table->fields[i];                                         \
            if (!record_on_gpu) {                                                                  \
                switch (table->loops[i]) {                                                         \
                    LOOPS(RDP_RECORD_CASE)                                                         \
                }                                                                                  \
                continue;                                                                          \
            }                                                                                      \
            /* A GPU thread has one record, and its compiler is slow to unroll each loop. */       \
            for (uint32_t at = field->offset; at < field->offset + field->bytes;) {                \
                switch (table->loops[i]) {                                                         \
                    LOOPS(RDP_RECORD_VALUE_CASE)                                                   \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
                                                                                                   \
    static inline void record_combine(const record_elem *in, record_elem *inout, size_t count,     \
                                      size_t size, const record_state *s)                          \
    {                                                                                              \
        for (size_t done = 0; done < count; done += s->block) {                                    \
            size_t now = count - done < s->block ? count - done : s->block, at = done * size;      \
            if (s->lane_bytes == 8)                                                                \
                record_64_lanes(in + at, inout + at, now * size, &s->plan.wide);                   \
            else if (s->lane_bytes == 4)                                                           \
                record_32_lanes(in + at, inout + at, now * size, &s->plan.narrow);                 \
            else                                                                                   \
                record_by_table(in + at, inout + at, now, size, &s->plan.table);                   \
        }                                                                                          \
    }

RDP_KERNEL_RUN(record, RDP_RECORD_TEXT(RDP_RECORD_LOOPS, RDP_RECORD_STRUCT_TEXT))

/* A GPU's text for a record of numbers alone. The structs would cost each thread 30 registers. */
#define RDP_RECORD_SCALAR_SOURCE RDP_QUOTE(RDP_RECORD_TEXT(RDP_RECORD_SCALARS, ))
/* clang-format on */

#endif
