/* A size is timed in rounds. In each, every contender takes one turn, in shuffled order: a few
 * untimed iterations that bring the caches into its own steady state, then the timed ones. Ratios
 * are taken within a round, so whatever drifts more slowly than that cancels.
 *
 * A series is one contender timed in one way: first all with bare calls, then, where overlap is
 * measured, all with computing between the start and the wait. */
#include "measure.h"
#include "buffers.h"
#include "support/failure.h"
#include "support/util.h"
#include "workloads/functions.h"

#include <math.h>
#include <signal.h>
#include <stdlib.h>
#include <time.h>

enum { MAX_BATCH = 1024, MAX_TURN = 40, MAX_ROUNDS = 2000, ROUNDS_OF_FIXED_RUN = 30 };

#define TURN_SECONDS 1e-3
#define LOCAL_BATCH_SECONDS 20e-6
#define THROUGHPUT_BATCH_SECONDS 500e-6

typedef struct {
    lineup *all;
    const options *chosen;
    size_t count, series;
    double computing; /* seconds */
    double preempted;
    size_t batch;   /* calls in an iteration */
    size_t lead_in; /* untimed iterations in a turn */
    size_t turn;    /* timed ones, at most */
    size_t max_rounds, rounds, iterations;
    double *round; /* a round's times by series, then whether to stop */
    double *times; /* by series and iteration */
    double *turns; /* typical times by series and round, then room for one more row */
} timing;

static volatile sig_atomic_t interrupted;

static void note_signal(int number)
{
    (void)number;
    interrupted = 1;
}

void stop_on_signals(void)
{
    struct sigaction action = {.sa_handler = note_signal, .sa_flags = SA_RESETHAND | SA_RESTART};
    sigaction(SIGINT, &action, NULL);
    sigaction(SIGTERM, &action, NULL);
}

/* Seconds since the first call, so that a double keeps every nanosecond. */
static double now(void)
{
    static time_t origin;
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    if (!origin)
        origin = time.tv_sec;
    return (double)(time.tv_sec - origin) + 1e-9 * (double)time.tv_nsec;
}

static void take_slowest_rank(double *values, size_t count)
{
    PMPI_Allreduce(MPI_IN_PLACE, values, (int)count, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
}

static size_t clamp(double value, size_t least, size_t most)
{
    return (size_t)fmin(fmax(value, (double)least), (double)most);
}

bool measures_overlap(const options *chosen)
{
    return chosen->collective.form != BLOCKING && chosen->mode == LATENCY;
}

/* The seconds in the start and in the wait. Like a bare call's, they include one reading of the
 * clock. The computing touches no memory and calls no library, so it helps no request along. */
static double time_exposed(const timing *t, contender *self, const void *send, void *recv)
{
    double start = now();
    start_call(self, send, recv, (int)t->count);
    double started = now(), computed = now(), reading = computed - started;
    while (computed < started + t->computing)
        computed = now();
    finish_call(self, recv, (int)t->count);
    return fmax(now() - computed + started - start - reading, 1e-9);
}

/* This rank's seconds for one call. */
static double iterate(const timing *t, size_t series)
{
    contender *self = &t->all->members[series % t->all->count];
    static size_t shift;
    operands at[MAX_BATCH];
    const void *send[MAX_BATCH];
    size_t batch = t->batch;
    next_operands(self, at, batch);
    for (size_t i = 0; i < batch; i++)
        send[i] = send_argument(self, at[i]);
    /* A call in place uses its input up. */
    if (t->chosen->buffers == FRESH || (t->chosen->buffers == HOT && send[0] == MPI_IN_PLACE))
        write_inputs(self, at[0], t->count, shift++);
    int count = (int)t->count;

    PMPI_Barrier(MPI_COMM_WORLD);
    if (series >= t->all->count)
        return time_exposed(t, self, send[0], at[0].recv);
    double start = now();
    for (size_t i = 0; i < batch; i++) {
        start_call(self, send[i], at[i].recv, count);
        finish_call(self, at[i].recv, count);
    }
    return fmax(now() - start, 1e-9) / (double)batch;
}

static bool bind_all(const timing *t)
{
    for (contender *self = t->all->members; self < t->all->members + t->all->count; self++) {
        operands at = first_operands(self);
        bind_contender(self, send_argument(self, at), at.recv, (int)t->count);
        if (!all_well())
            return false;
    }
    return true;
}

static bool check_all(const timing *t)
{
    for (contender *self = t->all->members; self < t->all->members + t->all->count; self++) {
        check_call(self, first_operands(self), t->count);
        if (!all_well())
            return false;
    }
    return true;
}

/* Warms every contender up, and gives the extremes of their best times. */
static void warm_up(const timing *t, double *fastest, double *slowest)
{
    const options *chosen = t->chosen;
    *fastest = INFINITY;
    *slowest = 0;
    for (size_t member = 0; member < t->all->count; member++) {
        double best = iterate(t, member);
        take_slowest_rank(&best, 1);
        size_t calls =
            chosen->warmup >= 0 ? (size_t)chosen->warmup : clamp(2 * TURN_SECONDS / best, 0, 100);
        for (size_t i = 0; i < calls; i++)
            best = fmin(best, iterate(t, member));
        take_slowest_rank(&best, 1);
        *fastest = fmin(*fastest, best);
        *slowest = fmax(*slowest, best);
    }
}

/* Every rank comes to the same plan, and it is the same for every contender. */
static bool plan(timing *t, const machine *here)
{
    const options *chosen = t->chosen;
    double fastest, slowest;
    t->batch = 1;
    warm_up(t, &fastest, &slowest);
    t->computing = measures_overlap(chosen) ? 2 * slowest : NAN;
    if (chosen->mode == THROUGHPUT)
        t->batch = clamp(THROUGHPUT_BATCH_SECONDS / slowest, 4, MAX_BATCH);
    else if (chosen->collective.kind == REDUCE_LOCAL && chosen->buffers != FRESH)
        t->batch = clamp(fmin(LOCAL_BATCH_SECONDS / fastest, TURN_SECONDS / slowest), 1, MAX_BATCH);

    if (chosen->iterations) {
        t->max_rounds = smaller((size_t)chosen->iterations, ROUNDS_OF_FIXED_RUN);
        t->turn = ((size_t)chosen->iterations + t->max_rounds - 1) / t->max_rounds;
    } else {
        t->max_rounds = MAX_ROUNDS;
        t->turn = clamp(TURN_SECONDS / (slowest * (double)t->batch), 1, MAX_TURN);
    }
    /* One pass wipes out a cache that the buffers overflow; what fits takes longer to settle. */
    bool overflows = t->count * chosen->operation->size >= here->cache_bytes;
    t->lead_in = overflows || t->batch > 1 ? 1 : 2 + smaller(t->turn, MAX_TURN) / 2;

    t->round = calloc(t->series * t->turn + 1, sizeof(double));
    t->times = calloc(t->series * t->turn * t->max_rounds, sizeof(double));
    t->turns = calloc((t->series + 1) * t->max_rounds, sizeof(double));
    return (t->round && t->times && t->turns) || fail("no memory for so many iterations");
}

/* The same order on every rank. */
static void shuffle(size_t *order, size_t count)
{
    static uint64_t draws;
    for (size_t i = 0; i < count; i++) {
        size_t other = scramble(draws++) % (i + 1);
        order[i] = order[other];
        order[other] = i;
    }
}

static double *times_of(const timing *t, size_t series)
{
    return t->times + series * t->turn * t->max_rounds;
}

static double *turns_of(const timing *t, size_t series)
{
    return t->turns + series * t->max_rounds;
}

/* Returns whether to go on. */
static bool run_round(timing *t, double deadline)
{
    size_t order[2 * MAX_CONTENDERS] = {0}, turn = t->turn;
    if (t->chosen->iterations)
        turn = ((size_t)t->chosen->iterations - t->iterations) / (t->max_rounds - t->rounds);
    shuffle(order, t->series);
    for (size_t place = 0; place < t->series; place++) {
        for (size_t i = 0; i < t->lead_in; i++)
            iterate(t, order[place]);
        for (size_t i = 0; i < turn; i++)
            t->round[order[place] * turn + i] = iterate(t, order[place]);
    }
    t->rounds++;

    bool spent = !t->chosen->iterations && t->rounds >= FEWEST_FOR_INTERVAL && now() > deadline;
    double *stop = &t->round[t->series * turn];
    *stop = spent || interrupted;
    take_slowest_rank(t->round, t->series * turn + 1);
    for (size_t series = 0; series < t->series; series++) {
        double *times = t->round + series * turn;
        memcpy(times_of(t, series) + t->iterations, times, turn * sizeof *times);
        sort_values(times, turn);
        turns_of(t, series)[t->rounds - 1] = middle_mean(times, turn);
    }
    t->iterations += turn;
    return *stop == 0 && t->rounds < t->max_rounds;
}

static size_t input_bytes(const timing *t)
{
    return input_count(&t->chosen->collective, t->count) * t->chosen->operation->size;
}

static void summarise_overlap(const timing *t, size_t member, result *r)
{
    size_t series = t->all->count + member;
    r->exposed = median_of(times_of(t, series), t->iterations).value;
    double *paired = turns_of(t, t->series);
    for (size_t i = 0; i < t->rounds; i++)
        paired[i] = turns_of(t, series)[i] / turns_of(t, member)[i];
    r->hidden = fmax(0, 1 - median_of(paired, t->rounds).value);
}

static result summarise(const timing *t, size_t member)
{
    result r = {.exposed = NAN, .hidden = NAN};
    double *times = times_of(t, member), *paired = turns_of(t, t->series);
    sort_values(times, t->iterations);
    r.minimum = times[0];
    r.median = quantile(times, t->iterations, 0.5);
    r.p95 = quantile(times, t->iterations, 0.95);
    r.rate = (double)input_bytes(t) / r.median;
    r.bus_rate =
        is_elementwise(t->chosen->operation) ? r.rate * bus_factor(&t->chosen->collective) : NAN;

    const double *baseline = turns_of(t, 0), *own = turns_of(t, member);
    for (size_t i = 0; i < t->rounds; i++)
        paired[i] = log(baseline[i] / own[i]);
    estimate ratio = median_of(paired, t->rounds);
    r.speedup = (estimate){exp(ratio.value), exp(ratio.low), exp(ratio.high)};
    for (size_t i = 0; i < t->rounds; i++)
        paired[i] = own[i] - baseline[i];
    r.added = median_of(paired, t->rounds).value;
    if (measures_overlap(t->chosen))
        summarise_overlap(t, member, &r);
    return r;
}

/* The rate of a reduction that moved nothing between ranks: all at once stream their even shares
 * of the combining, as 64-bit additions in their own memory. */
static double measure_ceiling(const timing *t)
{
    enum { TRIES = 5, BYTES_A_TRY = 1 << 17 };
    bool alone = t->chosen->collective.kind == REDUCE_LOCAL || world_size == 1;
    double share = alone ? 1 : (double)(world_size - 1) / world_size;
    size_t words = (size_t)ceil(share * (double)input_bytes(t) / 8), bytes = 8 * words;
    size_t repeats = larger(1, BYTES_A_TRY / larger(bytes, 256));
    void *in = host_memory.allocate(bytes), *inout = host_memory.allocate(bytes);
    double times[TRIES] = {0};
    if (all_well()) {
        redop_fn *add = find_tuned_function("sum_int64")->closure;
        memset(in, 1, bytes);
        memset(inout, 1, bytes);
        for (int i = 0; i < TRIES; i++) {
            PMPI_Barrier(MPI_COMM_WORLD);
            double start = now();
            for (size_t k = 0; k < repeats; k++)
                add(in, inout, words, MPI_INT64_T, NULL);
            times[i] = (now() - start) / (double)repeats;
        }
        take_slowest_rank(times, TRIES);
        sort_values(times, TRIES);
    }
    host_memory.release(in);
    host_memory.release(inout);
    return (double)bytes / share / times[0];
}

static bool run_rounds(timing *t, const machine *here)
{
    prime_buffers(t->all, t->count);
    bool planned = plan(t, here);
    if (!all_well() || !planned)
        return false;
    double start = now(), preempted = seconds_preempted();
    while (run_round(t, start + t->chosen->seconds))
        continue;
    t->preempted = fmin((seconds_preempted() - preempted) / (now() - start), 1);
    take_slowest_rank(&t->preempted, 1);
    if (interrupted)
        fail("interrupted; the finished sizes are kept");
    return all_well();
}

bool measure_size(lineup *all, const machine *here, size_t bytes, size_results *out)
{
    const options *chosen = all->members[0].chosen;
    timing t = {.all = all, .chosen = chosen, .count = bytes / chosen->operation->size};
    t.series = measures_overlap(chosen) ? 2 * all->count : all->count;
    bool measured = fit_buffers(all, t.count) && bind_all(&t) && check_all(&t) &&
                    run_rounds(&t, here) && check_all(&t);
    if (measured) {
        *out = (size_results){bytes,
                              t.iterations,
                              t.rounds,
                              t.batch,
                              measure_ceiling(&t),
                              .computing = t.computing,
                              .preempted = t.preempted};
        for (size_t member = 0; member < all->count; member++)
            out->results[member] = summarise(&t, member);
    }
    for (size_t member = 0; member < all->count; member++)
        unbind_contender(&all->members[member]);
    free(t.round);
    free(t.times);
    free(t.turns);
    return all_well();
}
