#include "doubts.h"

#include <math.h>
#include <string.h>

/* A control may be off by the first if its interval takes in 1, and otherwise by the second. */
#define MOST_CHANCE 1.25
#define MOST_BIAS 1.1

/* Medians shrug off less than this. */
#define MOST_PREEMPTED 0.1

static double distance_from_one(double ratio)
{
    return ratio > 0 ? fmax(ratio, 1 / ratio) : 1;
}

static bool strays(estimate control)
{
    bool is_biased = control.low > 1 || control.high < 1;
    return distance_from_one(control.value) > (is_biased ? MOST_BIAS : MOST_CHANCE);
}

void add_doubts(doubts *all, doubts more)
{
    all->spoiled_sizes += more.spoiled_sizes;
    all->share_cores = all->share_cores || more.share_cores;
    all->preempted = fmax(all->preempted, more.preempted);
    if (distance_from_one(more.control) > distance_from_one(all->control))
        all->control = more.control;
}

doubts doubts_of(const report *run, const size_results *sizes, size_t count)
{
    doubts all = {0};
    for (const size_results *size = sizes; size < sizes + count; size++) {
        doubts own = {.share_cores = run->here->oversubscribed,
                      .preempted = size->preempted > MOST_PREEMPTED ? size->preempted : 0};
        for (size_t member = 0; member < run->all->count; member++)
            if (is_control(run->all, member) && strays(size->results[member].speedup))
                own.control = size->results[member].speedup.value;
        own.spoiled_sizes = own.share_cores || own.preempted > 0 || own.control > 0;
        add_doubts(&all, own);
    }
    return all;
}

doubt_text describe_doubts(doubts found)
{
    char preempted[80] = "", control[80] = "";
    if (found.preempted > 0)
        snprintf(preempted, sizeof preempted, "; ranks were preempted: up to %.0f%% of the time",
                 100 * found.preempted);
    if (found.control > 0)
        snprintf(control, sizeof control, "; the control strayed: %.3g where 1 is due",
                 found.control);
    doubt_text causes;
    snprintf(causes.text, sizeof causes.text, "%s%s%s",
             found.share_cores ? "; ranks share cores" : "", preempted, control);
    if (causes.text[0])
        memmove(causes.text, causes.text + 2, strlen(causes.text) - 1);
    return causes;
}
