/* redop-bench: docs/benchmark.md has the method. */
#include "about.h"
#include "devices/device.h"
#include "measuring/buffers.h"
#include "reports/output.h"
#include "support/failure.h"
#include "support/util.h"
#include "tuner/tuner.h"

#include <stdlib.h>
#include <unistd.h>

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

/* On a terminal the line is wiped again before anything else is printed. */
static bool measure_with_progress(report *run, size_results *out)
{
    const options *chosen = run->chosen;
    size_t bytes = chosen->sizes[run->finished];
    bool terminal = world_rank == 0 && isatty(STDERR_FILENO);
    if (terminal || (world_rank == 0 && chosen->progress))
        fprintf(stderr, "redop-bench: size %zu of %zu, %s%s", run->finished + 1, chosen->size_count,
                describe_size(bytes).text, terminal ? "\r" : "\n");
    bool measured = measure_size(run->all, run->here, bytes, out);
    if (terminal)
        fputs("\033[K", stderr);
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
    if (reporting)
        end_report(run);
    return all_well();
}

/* A step that fails has said why, and all_well spreads the news. */
static bool run_benchmark(const options *chosen, lineup *all, char **argv)
{
    machine here;
    survey_machine(&here);
    report run = {.chosen = chosen, .all = all, .here = &here};
    if (open_device(chosen->device, run.device, sizeof run.device))
        open_data(chosen);
    bool finished =
        all_well() && open_lineup(all) && open_buffers(all, &here) && measure_all(&run, argv);
    close_buffers(all);
    close_lineup(all);
    close_data();
    close_device();
    MPI_Comm_free(&here.node);
    return finished && all_well();
}

int main(int argc, char **argv)
{
    static options chosen;
    static lineup all;
    bool understood = parse_options(argc, argv, &chosen) &&
                      (chosen.request != RUN || choose_lineup(&chosen, &all));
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
    understood = understood && fit_options_to_world(&chosen);
    int status = EXIT_USAGE;
    if (all_well() && understood) {
        bool done =
            chosen.request == TUNE ? run_tuner(&chosen) : run_benchmark(&chosen, &all, argv);
        status = done ? EXIT_SUCCESS : EXIT_FAILURE;
    }
    MPI_Finalize();
    return status;
}
