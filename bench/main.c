/* redop-bench: docs/benchmark.md has the method. */
#include "about.h"
#include "devices/device.h"
#include "measuring/buffers.h"
#include "reports/output.h"
#include "reports/progress.h"
#include "support/failure.h"
#include "support/util.h"
#include "tuner/tuner.h"

#include <stdlib.h>

enum { EXIT_USAGE = 2 };

/* The rank that a launcher gave this process, or -1 if none started it. */
static int launched_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK",
                                        "PALS_RANKID", "SLURM_PROCID"};
    for (size_t i = 0; i < LENGTH(names); i++) {
        const char *rank = getenv(names[i]);
        if (rank)
            return (int)strtol(rank, NULL, 10);
    }
    return -1;
}

static bool measure_with_progress(report *run, size_results *out)
{
    show_progress(run);
    bool measured = measure_size(run->all, run->here, run->chosen->sizes[run->finished], out);
    wipe_progress(run);
    return measured;
}

static bool measure_all(report *run, char **argv)
{
    static size_results sizes[MAX_SIZES];
    run->sizes = sizes;
    bool reporting = world_rank == 0 && begin_report(run, argv);
    stop_on_signals();
    while (all_well() && run->finished < run->chosen->size_count &&
           measure_with_progress(run, &sizes[run->finished])) {
        run->finished++;
        if (reporting)
            report_size(run);
    }
    run->is_last = run->is_last || run->finished < run->chosen->size_count;
    if (reporting)
        end_report(run);
    return all_well();
}

/* The options for one of the listed collectives. */
static bool narrow(const options *listed, size_t index, options *chosen, lineup *all)
{
    *chosen = *listed;
    chosen->collective = listed->listed[index];
    return choose_lineup(chosen, all);
}

/* A step that fails has said why, and all_well spreads the news. */
static bool measure_collective(report *run, char **argv)
{
    open_data(run->chosen);
    bool finished = all_well() && open_lineup(run->all) && open_buffers(run->all, run->here) &&
                    measure_all(run, argv);
    close_buffers(run->all);
    close_lineup(run->all);
    close_data();
    return finished && all_well();
}

static bool run_benchmark(const options *listed, options *chosen, lineup *all, char **argv)
{
    machine here;
    survey_machine(&here);
    report run = {.chosen = chosen, .all = all, .here = &here};
    if (open_device(listed->device, run.device, sizeof run.device) && listed->other_build)
        load_other_library(listed->other_build);
    bool finished = all_well();
    for (size_t i = 0; i < listed->listed_count && finished; i++) {
        run.is_first = i == 0;
        run.is_last = i + 1 == listed->listed_count;
        run.finished = 0;
        finished = narrow(listed, i, chosen, all) && fit_options_to_world(chosen) &&
                   measure_collective(&run, argv);
    }
    close_device();
    MPI_Comm_free(&here.node);
    return all_well() && finished;
}

int main(int argc, char **argv)
{
    static options chosen, one;
    static lineup all;
    bool understood = parse_options(argc, argv, &chosen);
    for (size_t i = 0; understood && chosen.request == RUN && i < chosen.listed_count; i++)
        understood = narrow(&chosen, i, &one, &all);
    if (understood && chosen.request != RUN && chosen.request != TUNE) {
        if (launched_rank() > 0 || print_about(chosen.request))
            return EXIT_SUCCESS;
        print_failure();
        return EXIT_FAILURE;
    }
    /* A login node may refuse to start MPI. */
    if (!understood && launched_rank() < 0) {
        print_failure();
        return EXIT_USAGE;
    }

    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);
    one = chosen;
    understood = understood && fit_options_to_world(&one);
    int status = EXIT_USAGE;
    if (all_well() && understood) {
        bool done =
            chosen.request == TUNE ? run_tuner(&one) : run_benchmark(&chosen, &one, &all, argv);
        status = done ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    MPI_Finalize();
    return status;
}
