#include "coll/transport/slot_copy.h"

#ifdef __SSE2__

#include <emmintrin.h>
#include <stdbool.h>
#include <stdint.h>
#include <time.h>

/* The first trial comes after the ring's pages have been touched. */
enum { TRIAL_PERIOD = 64, FIRST_TRIAL = 32, MAX_LEANING = 3, LINE = 64 };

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
    unsigned phase = trials->copies++ % TRIAL_PERIOD;
    if (phase == FIRST_TRIAL) {
        trials->ordinary_cost = timed_copy(false, to, from, bytes);
    } else if (phase == FIRST_TRIAL + 1) {
        bool worthwhile = trials->ordinary_cost > WORTHWHILE * timed_copy(true, to, from, bytes);
        if (worthwhile && trials->leaning < MAX_LEANING)
            trials->leaning++;
        else if (!worthwhile && trials->leaning > 1 - MAX_LEANING)
            trials->leaning--;
    } else {
        copy(trials->leaning > 0, to, from, bytes);
    }
}

#else

void rdp_slot_copy_long(rdp_copy_trials *trials, char *to, const char *from, size_t bytes)
{
    (void)trials;
    rdp_copy_bytes(to, from, bytes);
}

#endif
