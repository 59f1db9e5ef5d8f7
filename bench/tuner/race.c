#include "race.h"
#include "support/failure.h"
#include "support/util.h"

#include <math.h>
#include <stdlib.h>

enum {
    WARM_CALLS = 6, /* redop's own first trials are over by then */
    MOST_CALLS = 32,
    TURN_BYTES = 256 << 10,
    FEWEST_ROUNDS = 2,
    MOST_ROUNDS = 64,
    FEWEST_FINALS = 7,
    MOST_FINALS = 17,
};

typedef struct {
    const candidate *way;
    MPI_Comm comm;
    double times[MOST_ROUNDS];
    double time;  /* in the last heat */
    double score; /* the sum of its heats' logarithms */
} runner;

/* The first call finds another runner's data in the caches. */
static double take_turn(const job *work, MPI_Comm comm)
{
    size_t calls = larger(smaller(TURN_BYTES / input_bytes(work), MOST_CALLS), 1);
    double times[MOST_CALLS];
    time_job(work, comm);
    for (size_t i = 0; i < calls; i++)
        times[i] = time_job(work, comm);
    PMPI_Allreduce(MPI_IN_PLACE, times, (int)calls, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
    sort_values(times, calls);
    return fmax(middle_mean(times, calls), MPI_Wtick());
}

static bool has_passed(double moment)
{
    int passed = MPI_Wtime() > moment;
    PMPI_Allreduce(MPI_IN_PLACE, &passed, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    return passed;
}

static bool warm_up(const job *work, runner *self, double deadline)
{
    if (has_passed(deadline))
        return false;
    self->comm = communicator_for(self->way);
    if (self->comm == MPI_COMM_NULL)
        return false;
    verify_job(work, self->comm);
    for (int i = 1; i < WARM_CALLS; i++)
        time_job(work, self->comm);
    return true;
}

static bool run_round(const job *work, runner *runners, size_t count, size_t round, double deadline)
{
    static uint64_t draws;
    size_t order[MAX_CANDIDATES] = {0};
    for (size_t i = 0; i < count; i++) {
        size_t place = scramble(draws++) % (i + 1);
        order[i] = order[place];
        order[place] = i;
    }
    for (size_t i = 0; i < count; i++) {
        if (has_passed(deadline))
            return false;
        runners[order[i]].times[round] = take_turn(work, runners[order[i]].comm);
    }
    return true;
}

/* Where a communicator's memory lies is worth a few percent, so each heat has new ones. */
static bool run_heat(const job *work, runner *runners, size_t count, double seconds,
                     double deadline)
{
    double end = MPI_Wtime() + seconds;
    size_t ready = 0, rounds = 0;
    while (ready < count && warm_up(work, &runners[ready], deadline))
        ready++;
    bool ran = ready == count;
    while (ran && rounds < MOST_ROUNDS && (rounds < FEWEST_ROUNDS || !has_passed(end)))
        ran = run_round(work, runners, count, rounds++, deadline);
    for (runner *each = runners; each < runners + ready; each++) {
        MPI_Comm_free(&each->comm);
        if (ran) {
            each->time = median_of(each->times, rounds).value;
            each->score += log(each->time);
        }
    }
    return all_well() && ran;
}

static int by_score(const void *left, const void *right)
{
    const runner *a = left, *b = right;
    if (a->score != b->score)
        return a->score < b->score ? -1 : 1;
    return (a->way > b->way) - (a->way < b->way);
}

bool run_race(const job *work, const candidate *incumbent, const candidates *challengers,
              const race_terms *terms, race_result *result)
{
    static runner runners[MAX_CANDIDATES];
    size_t count = challengers->count;
    for (size_t i = 0; i < count; i++)
        runners[i] = (runner){.way = &challengers->each[i]};
    /* A race has about this many runs of one runner in one heat. */
    double share = terms->seconds / (double)(2 * (count + MOST_FINALS));
    for (; count > 1; count = (count + 1) / 2) {
        if (!run_heat(work, runners, count, share * (double)count, terms->deadline))
            return false;
        qsort(runners, count, sizeof *runners, by_score);
    }

    /* The best of many has been lucky, so none of its times so far count. */
    result->challenger = *runners[0].way;
    double speedups[MOST_FINALS];
    for (size_t heats = 1; heats <= MOST_FINALS; heats++) {
        /* To be set up first is worth up to 5%, so a final has one heat in each order. */
        double product = 1;
        for (size_t first = 0; first < 2; first++) {
            runners[first].way = &result->challenger;
            runners[1 - first].way = incumbent;
            if (!run_heat(work, runners, 2, share, terms->deadline))
                return false;
            product *= runners[1 - first].time / runners[first].time;
        }
        speedups[heats - 1] = sqrt(product);
        result->speedup = median_of(speedups, heats);
        if (heats >= FEWEST_FINALS &&
            (result->speedup.low > terms->threshold || result->speedup.high < terms->threshold))
            break;
    }
    return true;
}
