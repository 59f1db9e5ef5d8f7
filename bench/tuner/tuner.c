#include "tuner.h"
#include "race.h"
#include "rule_file.h"
#include "support/failure.h"
#include "support/util.h"

#include <math.h>
#include <stdlib.h>
#include <strings.h>

enum { TUNING_SECONDS = 110, CHECKING_SECONDS = 80 };

/* A rule must win by the first. A file may lose by the second. */
#define WORTHWHILE 1.025
#define TOLERATED 1.05

typedef struct {
    const options *chosen;
    int nodes;
    race_terms terms;
    size_t compared, slower;
    FILE *log; /* NULL but on the first rank */
} survey;

static family families[] = {{"reduce", .kind = REDUCE},
                            {"allreduce", .kind = ALLREDUCE},
                            {"scatter", .kind = REDUCE_SCATTER_BLOCK},
                            {"scan", .kind = SCAN}};

static const char *setting(const char *name)
{
    const char *value = getenv(name);
    return value ? value : "";
}

static bool is_left_open(const char *name)
{
    return !*setting(name) || strcasecmp(setting(name), "auto") == 0 ||
           fail("%s would override every rule: unset it", name);
}

/* As redop counts them, pretended ones too. */
static int count_nodes(const machine *here)
{
    long each = strcmp(setting("REDOP_SHARED_MEMORY"), "0") == 0
                    ? 1
                    : strtol(setting("REDOP_NODE_SIZE"), NULL, 10);
    int place;
    MPI_Comm_rank(here->node, &place);
    int nodes = each > 0 ? place % each == 0 : place == 0;
    PMPI_Allreduce(MPI_IN_PLACE, &nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    return nodes;
}

static void log_result(const survey *run, const family *of, const job *work,
                       const race_result *result, const char *remark)
{
    if (!run->log)
        return;
    const char *choices = result->challenger.choices;
    fprintf(run->log, "%-10s %9s  %-8s  %5.2f (%.2f to %.2f)  %s%s\n", of->name,
            describe_size(input_bytes(work)).text, work->mappable ? "mappable" : "ordinary",
            result->speedup.value, result->speedup.low, result->speedup.high,
            *choices ? choices : "no rule", remark);
    fflush(run->log);
}

static bool is_clear_win(estimate speedup)
{
    return speedup.value >= WORTHWHILE && speedup.low > 1;
}

/* Among hundreds of races a few are won by chance, so a win must be repeated. */
static bool run_rematch(const survey *run, const job *work, const candidate *incumbent,
                        race_result *result)
{
    static candidates winner;
    winner.each[0] = result->challenger;
    winner.count = 1;
    return run_race(work, incumbent, &winner, &run->terms, result);
}

/* Takes the choice that gains most, and then the next, while one clearly does. */
static bool improve(const survey *run, const family *of, const job *work, candidate *best)
{
    static candidates list;
    for (race_result result;; *best = result.challenger) {
        list.count = 0;
        add_variations(&list, best, work);
        if (list.count == 0)
            return true;
        if (!run_race(work, best, &list, &run->terms, &result))
            return false;
        if (!is_clear_win(result.speedup))
            return true;
        if (!run_rematch(run, work, best, &result))
            return false;
        if (!is_clear_win(result.speedup))
            return true;
        log_result(run, of, work, &result, "");
    }
}

static bool compare(survey *run, const family *of, const job *work)
{
    static candidates list;
    const candidate defaults = {0}, file = {.file = run->chosen->checked_tuning};
    list.each[0] = defaults;
    list.count = 1;
    add_variations(&list, &defaults, work);
    if (list.count == 1)
        return true;
    race_result result;
    if (!run_race(work, &file, &list, &run->terms, &result) ||
        (result.speedup.value > TOLERATED && !run_rematch(run, work, &file, &result)))
        return false;
    bool is_slower = result.speedup.value > TOLERATED;
    run->compared++;
    run->slower += is_slower;
    log_result(run, of, work, &result, is_slower ? "  <- beats the file" : "");
    return true;
}

static bool measure(survey *run, family *of, size_t index)
{
    size_t bytes = run->chosen->sizes[index];
    job work = {of->kind, bytes / sizeof(double) / input_count(&collectives[of->kind], 1),
                run->nodes, false, run->chosen->buffers == FRESH};
    /* A scatter's blocks are whole elements, so it may not come near the size. */
    if (input_bytes(&work) <= bytes / 4 * 3)
        return true;
    for (int mappable = 0; mappable < 2; mappable++) {
        work.mappable = mappable;
        if (!(run->chosen->checked_tuning ? compare(run, of, &work)
                                          : improve(run, of, &work, &of->at[index].best)))
            return false;
    }
    return true;
}

/* The smallest first, so that a slow machine loses only the largest. Those get the time that the
 * others have left. */
static bool measure_all(survey *run, family *first, size_t count)
{
    const options *chosen = run->chosen;
    for (size_t index = 0; index < chosen->size_count; index++) {
        double left = (double)((chosen->size_count - index) * count);
        run->terms.seconds = fmin(chosen->seconds, (run->terms.deadline - MPI_Wtime()) / left / 4);
        for (family *of = first; of < first + count; of++) {
            of->at[index].measured = measure(run, of, index);
            if (!of->at[index].measured)
                return false;
        }
    }
    return true;
}

static bool judge(const survey *run, bool finished)
{
    if (run->slower)
        return fail("the file is over 5%% slower than a forced choice in %zu of %zu cases",
                    run->slower, run->compared);
    if (!finished)
        return fail("time ran out after %zu cases: check the rest with -m", run->compared);
    if (run->log)
        fprintf(run->log, "The file is within 5%% of the best forced choice in all %zu cases.\n",
                run->compared);
    return true;
}

static family *family_of(collective_kind kind)
{
    kind = kind == REDUCE_SCATTER ? REDUCE_SCATTER_BLOCK : kind == EXSCAN ? SCAN : kind;
    family *found = families;
    while (found->kind != kind)
        found++;
    return found;
}

static void survey_sizes(survey *run, const machine *here)
{
    const options *chosen = run->chosen;
    family *first = chosen->default_collective ? families : family_of(chosen->collective.kind);
    size_t count = chosen->default_collective ? LENGTH(families) : 1;
    if (world_rank == 0 && here->oversubscribed)
        fputs("redop-bench: warning: ranks share cores, so the times are mostly chance\n", stderr);
    if (run->log)
        fprintf(run->log, "%-10s %9s  %-8s  %-20s  %s\n", "collective", "size", "buffers",
                "speed-up (95%)", chosen->checked_tuning ? "best forced choice" : "choices");
    bool finished = measure_all(run, first, count);
    if (!all_well())
        return;
    if (chosen->checked_tuning)
        judge(run, finished);
    else if (world_rank == 0 && write_rules(chosen, here, run->nodes, first, count) && !finished)
        fputs("redop-bench: warning: time ran out: tune the largest sizes with -m\n", stderr);
}

bool run_tuner(const options *chosen)
{
    bool checks = chosen->checked_tuning != NULL;
    survey run = {.chosen = chosen,
                  .terms = {.deadline = MPI_Wtime() + (checks ? CHECKING_SECONDS : TUNING_SECONDS),
                            .threshold = checks ? TOLERATED : WORTHWHILE}};
    if (world_rank == 0)
        run.log = checks || chosen->output ? stdout : stderr;
    machine here;
    survey_machine(&here);
    run.nodes = count_nodes(&here);
    size_t largest = chosen->sizes[chosen->size_count - 1];
    if (have_memory_for(&here, 4 * (double)largest, largest) &&
        (world_size > 1 || fail("one rank has nothing to tune: start at least 2")) &&
        is_left_open("REDOP_NODE_ALGORITHM") && is_left_open("REDOP_NETWORK_ALGORITHM") &&
        (world_rank > 0 || can_write_rules(chosen)) && open_jobs(largest))
        learn_methods();
    if (all_well())
        survey_sizes(&run, &here);
    close_jobs();
    MPI_Comm_free(&here.node);
    return all_well();
}
