/* Merges two sorted arrays with no branch on their keys. Each step waits for the load before it, so
 * three ranges of keys are merged side by side. Call with constant `kind` and `is_signed`. */
#ifndef RDP_SORTED_LOOPS_H
#define RDP_SORTED_LOOPS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#define RDP_INLINE static inline __attribute__((always_inline))

typedef enum rdp_sorted_kind {
    RDP_UNION,
    RDP_INTERSECTION,
    RDP_SUM_OF_DOUBLES,
    RDP_SUM_OF_INTEGERS
} rdp_sorted_kind;

/* An entry is one or two of these. */
typedef uint64_t __attribute__((may_alias)) rdp_word;

typedef struct rdp_cursor {
    const rdp_word *a, *b;
    rdp_word *out;
} rdp_cursor;

RDP_INLINE size_t rdp_entry_words(rdp_sorted_kind kind)
{
    return kind >= RDP_SUM_OF_DOUBLES ? 2 : 1;
}

RDP_INLINE bool rdp_at_most(bool is_signed, uint64_t a, uint64_t b)
{
    return is_signed ? (int64_t)a <= (int64_t)b : a <= b;
}

RDP_INLINE uint64_t rdp_add_values(rdp_sorted_kind kind, const rdp_word *a, const rdp_word *b)
{
    union {
        uint64_t bits;
        double number;
    } first = {*a}, second = {*b};
    if (kind == RDP_SUM_OF_INTEGERS)
        return first.bits + second.bits;
    first.number += second.number;
    return first.bits;
}

RDP_INLINE void rdp_sorted_step(rdp_sorted_kind kind, bool is_signed, rdp_cursor *at)
{
    /* Entries that add nothing: for doubles that takes -0. */
    static const rdp_word absent[2][2] = {{0, 0}, {0, UINT64_C(1) << 63}};
    size_t words = rdp_entry_words(kind);
    uint64_t a = at->a[0], b = at->b[0];
    size_t has_a = rdp_at_most(is_signed, a, b), has_b = rdp_at_most(is_signed, b, a);
    __asm__("" : "+r"(has_a), "+r"(has_b)); /* or a compiler makes branches of them */
    if (words == 2) {
        const rdp_word *first = has_a ? at->a : at->b;
        const rdp_word *second = has_a & has_b ? at->b : absent[kind == RDP_SUM_OF_DOUBLES];
        __asm__("" : "+r"(first), "+r"(second));
        at->out[1] = rdp_add_values(kind, first + 1, second + 1);
        at->out[0] = *first;
    } else {
        at->out[0] = kind == RDP_INTERSECTION || has_a ? a : b;
    }
    at->out += kind == RDP_INTERSECTION ? has_a & has_b : words;
    at->a += has_a * words;
    at->b += has_b * words;
}

/* The steps that cannot pass either end, or `most` if that is fewer. */
RDP_INLINE size_t rdp_safe_steps(size_t words, rdp_cursor at, rdp_cursor end, size_t most)
{
    size_t a = (size_t)(end.a - at.a) / words, b = (size_t)(end.b - at.b) / words;
    size_t fewer = a < b ? a : b;
    return fewer < most ? fewer : most;
}

/* Ends a range that began to write at `from`, and returns the end of its output at `to`. */
RDP_INLINE rdp_word *rdp_sorted_finish(rdp_sorted_kind kind, bool is_signed, rdp_cursor at,
                                       rdp_cursor end, const rdp_word *from, rdp_word *to)
{
    if (to != from)
        memmove(to, from, (size_t)(at.out - from) * sizeof *to);
    at.out = to + (at.out - from);
    while (at.a < end.a && at.b < end.b)
        rdp_sorted_step(kind, is_signed, &at);
    size_t rest = kind == RDP_INTERSECTION ? 0 : (size_t)((end.a - at.a) + (end.b - at.b));
    memcpy(at.out, at.a < end.a ? at.a : at.b, rest * sizeof *to);
    return at.out + rest;
}

/* The most words that a merge of this many may write. */
RDP_INLINE size_t rdp_sorted_room(rdp_sorted_kind kind, size_t a_words, size_t b_words)
{
    return kind != RDP_INTERSECTION ? a_words + b_words : a_words < b_words ? a_words : b_words;
}

/* Where a range starts that begins `entries` into a. */
RDP_INLINE rdp_cursor rdp_sorted_cut(rdp_sorted_kind kind, bool is_signed, rdp_cursor start,
                                     rdp_cursor end, size_t entries)
{
    size_t words = rdp_entry_words(kind);
    rdp_cursor cut = {start.a + entries * words, start.b, NULL};
    for (size_t left = entries ? (size_t)(end.b - start.b) / words : 0; left > 0; left /= 2)
        cut.b +=
            rdp_at_most(is_signed, *cut.a, cut.b[left / 2 * words]) ? 0 : (left + 1) / 2 * words;
    cut.out = start.out + rdp_sorted_room(kind, entries * words, (size_t)(cut.b - start.b));
    return cut;
}

/* Returns the words written to out, which has rdp_sorted_room. */
RDP_INLINE size_t rdp_sorted_merge(rdp_sorted_kind kind, bool is_signed, const rdp_word *a,
                                   size_t a_words, const rdp_word *b, size_t b_words, rdp_word *out)
{
    enum { FEWEST_STEPS = 4 };
    size_t words = rdp_entry_words(kind), third = a_words / words / 3;
    rdp_cursor start = {a, b, out}, end = {a + a_words, b + b_words, NULL};
    rdp_cursor second = rdp_sorted_cut(kind, is_signed, start, end, third);
    rdp_cursor last = rdp_sorted_cut(kind, is_signed, second, end, third);
    rdp_cursor x = start, y = second, z = last;
    for (;;) {
        size_t steps = rdp_safe_steps(words, x, second, SIZE_MAX);
        steps = rdp_safe_steps(words, z, end, rdp_safe_steps(words, y, last, steps));
        if (steps < FEWEST_STEPS)
            break;
        for (; steps > 0; steps--) {
            rdp_sorted_step(kind, is_signed, &x);
            rdp_sorted_step(kind, is_signed, &y);
            rdp_sorted_step(kind, is_signed, &z);
        }
    }
    rdp_word *to = rdp_sorted_finish(kind, is_signed, x, second, out, out);
    to = rdp_sorted_finish(kind, is_signed, y, last, second.out, to);
    return (size_t)(rdp_sorted_finish(kind, is_signed, z, end, last.out, to) - out);
}

#endif
