#include "coll/transport/slot_copy.h"

#ifdef __SSE2__

#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* A trial has a few copies of each kind, since a plan may have several sorts of source. The first
 * comes after the ring's pages have been touched, and they come seldom while they agree. */
enum { COPIES_OF_A_KIND = 2, SOON = 32, SELDOM = 512, MAX_LEANING = 2, LINE = 64 };

/* Bypassing makes the reader fetch from memory, so the writer must gain this much to pay for it.
 * On Zen 3 the ratio is under 1 within a chiplet, and 1.4 to 2.5 between two. */
#define WORTHWHILE 1.25

static void copy_past_cache(char *to, const char *from, size_t bytes)
{
    size_t done = -(uintptr_t)to % LINE;
    memcpy(to, from, done);
    for (; bytes - done >= LINE; done += LINE)
        for (size_t part = 0; part < LINE; part += sizeof(__m128i))
            _mm_stream_si128((__m128i *)(to + done + part),
                             _mm_loadu_si128((const __m128i *)(from + done + part)));
    memcpy(to + done, from + done, bytes - done);
    _mm_sfence();
}

static void copy(bool past_cache, char *to, const char *from, size_t bytes)
{
    if (past_cache)
        copy_past_cache(to, from, bytes);
    else
        rdp_copy_bytes(to, from, bytes);
}

static double timed_copy(bool past_cache, char *to, const char *from, size_t bytes)
{
    struct timespec start, end;
    clock_gettime(CLOCK_MONOTONIC, &start);
    copy(past_cache, to, from, bytes);
    _mm_mfence();
    clock_gettime(CLOCK_MONOTONIC, &end);
    return ((double)(end.tv_sec - start.tv_sec) * 1e9 + (double)(end.tv_nsec - start.tv_nsec)) /
           (double)bytes;
}

void rdp_slot_copy_long(rdp_copy_trials *trials, char *to, const char *from, size_t bytes)
{
    bool is_sure = trials->leaning == MAX_LEANING || trials->leaning == 1 - MAX_LEANING;
    int phase = (int)trials->copies++ - (is_sure ? SELDOM : SOON);
    if (phase < 0) {
        copy(trials->leaning > 0, to, from, bytes);
        return;
    }
    bool past_cache = phase >= COPIES_OF_A_KIND;
    trials->costs[past_cache] += timed_copy(past_cache, to, from, bytes);
    if (phase + 1 < 2 * COPIES_OF_A_KIND)
        return;
    bool worthwhile = trials->costs[false] > WORTHWHILE * trials->costs[true];
    int leaning = trials->leaning + (worthwhile ? 1 : -1);
    *trials = (rdp_copy_trials){
        .leaning = leaning > MAX_LEANING || leaning <= -MAX_LEANING ? trials->leaning : leaning};
}

#else

void rdp_slot_copy_long(rdp_copy_trials *trials, char *to, const char *from, size_t bytes)
{
    (void)trials;
    rdp_copy_bytes(to, from, bytes);
}

#endif
