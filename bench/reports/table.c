/* The results for people. Lines that are not rows start with #. */
#include "doubts.h"
#include "support/failure.h"
#include "support/util.h"

#include <math.h>

static bool shows_added_time(const report *run)
{
    return run->chosen->collective.kind == REDUCE_LOCAL;
}

/* Four digits, and no exponent. */
static void put_number(FILE *file, double value)
{
    int decimals = value >= 1000 ? 0 : value >= 100 ? 1 : value >= 10 ? 2 : value >= 1 ? 3 : 4;
    if (isfinite(value))
        fprintf(file, " %9.*f", decimals, value);
    else
        fprintf(file, " %9s", "-");
}

static void put_speedup(FILE *file, estimate speedup, size_t member)
{
    fprintf(file, " %9.3f", speedup.value);
    if (member > 0 && isfinite(speedup.low))
        fprintf(file, "  [%.3f, %.3f]", speedup.low, speedup.high);
    fputc('\n', file);
}

static void describe_run(const report *run, FILE *file)
{
    const options *chosen = run->chosen;
    const operation *op = chosen->operation;
    const machine *here = run->here;
    fprintf(file, "# redop-bench %s, %s\n", redop_version(), run->started);
    fprintf(file, "# command:  %s\n", run->command);
    if (*run->settings)
        fprintf(file, "# settings: %s\n", run->settings);
    if (chosen->other_build)
        fprintf(file, "# other:    redop %s, %s\n", other_library.version(), run->other_build);
    fprintf(file, "# MPI:      %s; %d rank%s on %d node%s%s; binding: %s\n", here->mpi, world_size,
            world_size == 1 ? "" : "s", here->nodes, here->nodes == 1 ? "" : "s",
            here->oversubscribed ? ", more than the cores" : "", here->binding);
    fprintf(file, "# CPU:      %s; instruction set: %s; trampoline: %s\n", here->cpu, run->isa,
            run->trampoline);
    if (chosen->device != REDOP_DEVICE_CPU)
        fprintf(file, "# device:   %s, %s\n", device_names[chosen->device], run->device);
    fprintf(file, "# case:     %s", chosen->collective.name);
    if (chosen->collective.kind == REDUCE)
        fprintf(file, " to rank %d", chosen->collective.root);
    fprintf(file, "%s, %s of %s", chosen->in_place ? " in place" : "", op->op, op->type);
    if (op->builtin_name)
        fprintf(file, " (built in as %s)", op->builtin_name);
    fprintf(file, ", %s buffers\n", buffer_names[chosen->buffers]);
    fprintf(file, "# mode:     %s; the slowest rank's time for one call\n",
            chosen->mode == THROUGHPUT ? "throughput: a barrier, then calls back to back"
            : shows_added_time(run) && chosen->buffers != FRESH
                ? "latency: a barrier, then enough calls to outlast the clock"
                : "latency: a barrier, then one call");
    if (measures_overlap(chosen))
        fputs("# overlap:  exposed is the time in the start and the wait, with computing between\n",
              file);
}

static void begin(const report *run, FILE *file)
{
    if (!run->is_first)
        fputc('\n', file);
    describe_run(run, file);
    fputs("#\n", file);
    const contender *members = run->all->members;
    for (size_t i = 0; i < run->all->count; i++) {
        fprintf(file, "# %-15s %s%s\n", members[i].name, i == 0 ? "the baseline: " : "",
                is_control(run->all, i) ? "the baseline once more, to show the noise"
                                        : members[i].variant->summary);
    }
    fprintf(file, "#\n# %9s  %-15s %9s %9s %9s %9s %9s", "size", "variant", "median us", "min us",
            "p95 us", "GB/s", shows_added_time(run) ? "added ns" : "bus GB/s");
    if (measures_overlap(run->chosen))
        fputs("  exposed us  hidden", file);
    fputs("  speed-up  95% interval\n", file);
}

static void add_size(const report *run, FILE *file)
{
    const size_results *size = &run->sizes[run->finished - 1];
    if (run->finished > 1 && run->all->count > 2)
        fputc('\n', file);
    for (size_t i = 0; i < run->all->count; i++) {
        const result *r = &size->results[i];
        fprintf(file, "%11s  %-15s", describe_size(size->bytes).text, run->all->members[i].name);
        put_number(file, r->median * 1e6);
        put_number(file, r->minimum * 1e6);
        put_number(file, r->p95 * 1e6);
        put_number(file, r->rate / 1e9);
        if (shows_added_time(run))
            fprintf(file, " %9.*f", fabs(r->added) < 1e-6, r->added * 1e9);
        else
            put_number(file, r->bus_rate / 1e9);
        if (measures_overlap(run->chosen)) {
            fputs("  ", file);
            put_number(file, r->exposed * 1e6);
            fprintf(file, " %6.0f%%", 100 * r->hidden);
        }
        put_speedup(file, r->speedup, i);
    }
}

static void end(const report *run, FILE *file)
{
    if (run->finished == 0)
        return;
    if (run->all->count > 1)
        fprintf(file, "\n# Speed-up over %s, geometric mean of %zu size%s%s:\n",
                run->all->members[0].name, run->finished, run->finished == 1 ? "" : "s",
                run->finished < run->chosen->size_count ? " (the run did not finish)" : "");
    for (size_t i = 1; i < run->all->count; i++) {
        fprintf(file, "#   %-15s", run->all->members[i].name);
        put_speedup(file, mean_speedup(run, i), i);
    }
    const size_results *last = &run->sizes[run->finished - 1], *best = last;
    for (const size_results *size = run->sizes; size < last; size++)
        if (size->ceiling > best->ceiling)
            best = size;
    fprintf(file, "# Ceiling, a streaming combine on the CPU with nothing sent: %.1f GB/s at %s",
            last->ceiling / 1e9, describe_size(last->bytes).text);
    if (best != last)
        fprintf(file, ", %.1f at %s", best->ceiling / 1e9, describe_size(best->bytes).text);
    fputc('\n', file);
    doubts found = doubts_of(run, run->sizes, run->finished);
    if (found.spoiled_sizes)
        fprintf(file, "# UNRELIABLE at %zu of %zu sizes: %s\n", found.spoiled_sizes, run->finished,
                describe_doubts(found).text);
}

const writer table_writer = {begin, add_size, end};
