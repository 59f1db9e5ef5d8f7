#include "devices/cpu/pace.h"

#include <math.h>

/* A run is short if it is under both of its limits, and long if it is over either of its own. A
 * long one is always shared. Between them, sharing goes on for as long as it pays. */
enum { SHORT_BYTES = 16 << 10, SHORT_NS = 4000, LONG_BYTES = 512 << 10, LONG_NS = 200000 };

/* A trial loses at most its first credit and a wake-up, which the rest that follows dwarfs. */
enum { FIRST_CREDIT_NS = 20000, MOST_CREDIT_NS = 200000, REST_BYTES = 4 << 20 };

/* Where cores are short, a trial may lose a time slice. If many do, the rests grow. */
enum { STALL_NS = 500000, STALL_WEIGHT = 2, MOST_DOUBLINGS = 6 };

enum { LEAST_SHARE_NS = 1500, LEAST_SURE_SHARE_BYTES = 64 << 10, RUNS_PER_MEASUREMENT = 128 };

static double time_alone(const rdp_pace *pace, size_t count)
{
    return atomic_load_explicit(&pace->cost, memory_order_relaxed) * (double)count;
}

static bool is_long(const rdp_pace *pace, size_t count, size_t size)
{
    return count * size >= LONG_BYTES || time_alone(pace, count) >= LONG_NS;
}

bool rdp_pace_ignores(const rdp_pace *pace, size_t count, size_t size)
{
    double alone = time_alone(pace, count);
    return count < 2 || (count * size < SHORT_BYTES && alone > 0 && alone < SHORT_NS);
}

size_t rdp_pace_helpers(const rdp_pace *pace, size_t count, size_t size, size_t most)
{
    double alone = time_alone(pace, count);
    bool measuring = alone == 0 || (pace->streak + 1) % RUNS_PER_MEASUREMENT == 0;
    if (!is_long(pace, count, size) && (pace->rest > 0 || measuring))
        return 0;
    double threads = fmax(alone / LEAST_SHARE_NS, (double)(count * size) / LEAST_SURE_SHARE_BYTES);
    return (size_t)fmin(fmax(fmin(threads, (double)count) - 1, 1), (double)most);
}

bool rdp_pace_is_trying(const rdp_pace *pace, const rdp_timing *run)
{
    return pace->streak == 0 && !is_long(pace, run->count, run->size);
}

/* A thread that lost its core makes a run seem slow, so the estimate rises only by steps. */
static void measure(rdp_pace *pace, const rdp_timing *run)
{
    if (run->own_count == 0)
        return;
    double old = time_alone(pace, 1), seen = (double)(run->own_ns + 1) / (double)run->own_count;
    double cost = old == 0 || seen < old / 2 ? seen : old + (fmin(seen, 2 * old) - old) / 4;
    atomic_store_explicit(&pace->cost, cost, memory_order_relaxed);
}

/* Helpers must save an eighth to be worth their cores. The first run pays to wake them. */
static void settle(rdp_pace *pace, const rdp_timing *run)
{
    double gain = time_alone(pace, run->count) * 7 / 8 - (double)run->ns;
    pace->credit = pace->streak++ ? fmin(pace->credit + gain, MOST_CREDIT_NS) : FIRST_CREDIT_NS;
    bool stalled = gain < -STALL_NS;
    if (pace->credit >= 0 && !stalled)
        return;
    int doublings = pace->crowding > STALL_WEIGHT ? pace->crowding - STALL_WEIGHT : 0;
    pace->rest = (size_t)REST_BYTES << doublings;
    pace->streak = 0;
    if (stalled && doublings + STALL_WEIGHT <= MOST_DOUBLINGS)
        pace->crowding += STALL_WEIGHT;
    else if (!stalled && pace->crowding > 0)
        pace->crowding--;
}

void rdp_pace_note(rdp_pace *pace, const rdp_timing *run)
{
    size_t bytes = run->count * run->size;
    if (run->helpers > 0 && !is_long(pace, run->count, run->size)) {
        settle(pace, run);
        return;
    }
    measure(pace, run);
    /* Whatever the op's speed, the shortest rest is from half a millisecond to four of combining.
     */
    size_t spent = (size_t)fmin(fmax((double)bytes, (double)run->ns), 8 * (double)(run->ns + 1));
    pace->rest -= spent < pace->rest ? spent : pace->rest;
    pace->streak += pace->streak > 0;
}
