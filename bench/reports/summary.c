/* One screen that says whether redop is worth it here. Nothing is printed until the last collective
 * has ended. */
#include "doubts.h"
#include "support/failure.h"
#include "support/util.h"

#include <math.h>
#include <stdlib.h>

enum { SHORT, MEDIUM, LONG, ALL, BANDS };
enum { LONGEST_SHORT = 2 << 10, LONGEST_MEDIUM = 512 << 10, MOST_LOSSES = 4 };

/* A difference below this is called none. A change must gain the second to be advised. */
#define NOTICEABLE 1.03
#define WORTH_A_CHANGE 1.15

/* What the collectives so far have shown. */
static struct {
    FILE *rows, *verdicts;
    char *row_text, *verdict_text;
    size_t row_length, verdict_length, sizes;
    doubts doubted;
    bool loses;
    double allocating_gains, kernel_gains;
} seen;

static bool is_in_band(size_t bytes, int band)
{
    return band == ALL || band == (bytes <= LONGEST_SHORT    ? SHORT
                                   : bytes <= LONGEST_MEDIUM ? MEDIUM
                                                             : LONG);
}

/* NaN if the band has no size. */
static estimate band_mean(const report *run, size_t member, int band)
{
    estimate parts[MAX_SIZES];
    size_t count = 0;
    for (const size_results *size = run->sizes; size < run->sizes + run->finished; size++)
        if (is_in_band(size->bytes, band))
            parts[count++] = size->results[member].speedup;
    return count ? geometric_mean(parts, count) : (estimate){NAN, NAN, NAN};
}

/* 0, which is the baseline, if the run does not have it. */
static size_t member_named(const report *run, const char *name)
{
    for (size_t member = 1; member < run->all->count; member++)
        if (strcmp(run->all->members[member].name, name) == 0)
            return member;
    return 0;
}

/* The variant that the verdict is about. */
static size_t subject_of(const report *run)
{
    static const char *const usual[] = {"device-resident", "redop-kernel", "redop-sorted", "exact"};
    for (size_t i = 0; i < LENGTH(usual); i++)
        if (member_named(run, usual[i]))
            return member_named(run, usual[i]);
    size_t member = run->all->count - 1;
    return is_control(run->all, member) ? member - 1 : member;
}

static void put_cell(FILE *file, estimate speedup, int band)
{
    char text[64] = "-";
    int decimals = fmax(speedup.value, speedup.high) < 9.995 ? 2 : 1;
    if (isfinite(speedup.low))
        snprintf(text, sizeof text, "%.*f [%.*f,%.*f]", decimals, speedup.value, decimals,
                 speedup.low, decimals, speedup.high);
    else if (isfinite(speedup.value))
        snprintf(text, sizeof text, "%.*f", decimals, speedup.value);
    fprintf(file, band == ALL ? " %s\n" : " %-16s", text);
}

static void put_rows(const report *run, FILE *file)
{
    fprintf(file, "%s%s\n", run->chosen->collective.name,
            run->finished < run->chosen->size_count ? " (it did not finish)" : "");
    for (size_t member = 1; member < run->all->count; member++) {
        if (is_control(run->all, member))
            continue;
        fprintf(file, "%12s", run->all->members[member].name);
        for (int band = 0; band < BANDS; band++)
            put_cell(file, band_mean(run, member, band), band);
    }
}

static bool is_loss(estimate speedup)
{
    return speedup.value < 1 / NOTICEABLE && !(speedup.high >= 1);
}

/* Runs of neighbouring sizes, each with its worst speed-up. */
static void put_losses(const report *run, size_t member, FILE *file)
{
    int runs = 0;
    for (size_t first = 0, end; first < run->finished; first = larger(end, first + 1)) {
        double worst = 1;
        for (end = first; end < run->finished && is_loss(run->sizes[end].results[member].speedup);)
            worst = fmin(worst, run->sizes[end++].results[member].speedup.value);
        if (end == first || ++runs > MOST_LOSSES)
            continue;
        fprintf(file, "%s%s", runs == 1 ? "\n  It loses at " : ", ",
                describe_size(run->sizes[first].bytes).text);
        if (end > first + 1)
            fprintf(file, " to %s", describe_size(run->sizes[end - 1].bytes).text);
        fprintf(file, " (%.2f)", worst);
    }
    fputs(runs == 0            ? " It loses at no size.\n"
          : runs > MOST_LOSSES ? ", and more.\n"
                               : ".\n",
          file);
    seen.loses = seen.loses || runs > 0;
}

static void put_verdict(const report *run, size_t member, FILE *file)
{
    estimate mean = band_mean(run, member, ALL);
    fprintf(file, "%s: %s is ", run->chosen->collective.name, run->all->members[member].name);
    if (is_loss(mean))
        fprintf(file, "slower, at %.2f.", mean.value);
    else if (mean.value > NOTICEABLE && !(mean.low <= 1))
        fprintf(file, "%.2f times as fast.", mean.value);
    else
        fputs("not clearly faster.", file);
    put_losses(run, member, file);
}

/* In the band where it gains most; 0 unless the run has both. */
static double gain_of(const report *run, const char *better, const char *worse)
{
    size_t a = member_named(run, better), b = member_named(run, worse);
    double gain = 0;
    for (int band = 0; a && b && band < ALL; band++)
        gain = fmax(gain, band_mean(run, a, band).value / band_mean(run, b, band).value);
    return gain;
}

static void put_heading(const report *run, FILE *file)
{
    const options *chosen = run->chosen;
    const contender *baseline = &run->all->members[0];
    bool is_builtin = strcmp(baseline->name, "builtin") == 0;
    fprintf(file, "redop %s on %s, %d rank%s on %d node%s, %s\n", redop_version(), run->here->mpi,
            world_size, world_size == 1 ? "" : "s", run->here->nodes,
            run->here->nodes == 1 ? "" : "s",
            chosen->device == REDOP_DEVICE_CPU ? run->here->cpu : run->device);
    fprintf(file, "Speed-up over %s, %s of %s: geometric means, with 95%% intervals\n\n",
            is_builtin ? chosen->operation->builtin_name : baseline->name, chosen->operation->op,
            chosen->operation->type);
    fprintf(file, "%12s %-16s %-16s %-16s %s\n", "", "short: to 2 KiB", "medium", "long: > 512 KiB",
            "all sizes");
}

static void put_key(const report *run, FILE *file)
{
    static const char *const meanings[][2] = {
        {"plain", "your function under MPI_Op_create"},
        {"redop-kernel", "your kernel under redop"},
    };
    const char *gap = "";
    for (size_t i = 0; i < LENGTH(meanings); i++)
        if (member_named(run, meanings[i][0])) {
            fprintf(file, "%s%s: %s", gap, meanings[i][0], meanings[i][1]);
            gap = "; ";
        }
    fputs(*gap ? "\n" : "", file);
}

static void put_advice(const report *run, FILE *file)
{
    static const char *const slow_settings[] = {"REDOP_CHECK=1", "REDOP_SHARED_MEMORY=0",
                                                "REDOP_ISA=baseline", "REDOP_NODE_SIZE="};
    fputs("\nTo gain more:\n", file);
    if (run->here->unbound)
        fputs("- Bind the ranks: mpirun --bind-to core, or srun --cpu-bind=cores.\n", file);
    for (size_t i = 0; i < LENGTH(slow_settings); i++)
        if (strstr(run->settings, slow_settings[i]))
            fprintf(file, "- Unset %.*s.\n", (int)strcspn(slow_settings[i], "="), slow_settings[i]);
    if (seen.allocating_gains > WORTH_A_CHANGE)
        fprintf(file,
                "- Take buffers from redop_alloc, or preload libredop-heap.so: up to %.1f times.\n",
                seen.allocating_gains);
    if (seen.kernel_gains > WORTH_A_CHANGE)
        fprintf(file, "- Write the op as a kernel, not a closure: up to %.1f times.\n",
                seen.kernel_gains);
    if (!strstr(run->settings, "REDOP_TUNING=") && (seen.loses || world_size > 2))
        fputs("- Choose the algorithms by measurement: redop-bench -o FILE --tune.\n", file);
    fputs("- Time your program's reductions: libredop-preload.so, REDOP_PRELOAD_REPORT=1.\n"
          "For every size and variant, add --format table.\n",
          file);
}

static void put_doubts(FILE *file)
{
    fprintf(file, "\nUNRELIABLE at %zu of %zu sizes. Run again on idle cores, one for each rank.\n",
            seen.doubted.spoiled_sizes, seen.sizes);
    doubt_text causes = describe_doubts(seen.doubted);
    char *rest = causes.text;
    for (char *cause; (cause = strsep(&rest, ";"));)
        fprintf(file, "- %s\n", cause + strspn(cause, " "));
}

static void begin(const report *run, FILE *file)
{
    (void)file;
    if (!run->is_first)
        return;
    seen.rows = open_memstream(&seen.row_text, &seen.row_length);
    seen.verdicts = open_memstream(&seen.verdict_text, &seen.verdict_length);
    if (!seen.rows || !seen.verdicts)
        fail("out of memory");
}

static void note_collective(const report *run)
{
    put_rows(run, seen.rows);
    if (subject_of(run) > 0)
        put_verdict(run, subject_of(run), seen.verdicts);
    seen.sizes += run->finished;
    add_doubts(&seen.doubted, doubts_of(run, run->sizes, run->finished));
    seen.allocating_gains =
        fmax(seen.allocating_gains, gain_of(run, "redop-alloc", "redop-kernel"));
    seen.kernel_gains = fmax(seen.kernel_gains, gain_of(run, "redop-kernel", "redop-closure"));
}

static void end(const report *run, FILE *file)
{
    if (!seen.rows || !seen.verdicts)
        return;
    if (run->finished > 0)
        note_collective(run);
    if (!run->is_last)
        return;
    fclose(seen.rows);
    fclose(seen.verdicts);
    if (seen.sizes > 0) {
        put_heading(run, file);
        fputs(seen.row_text, file);
        put_key(run, file);
        fprintf(file, "\n%s", seen.verdict_text);
        if (seen.doubted.spoiled_sizes)
            put_doubts(file);
        /* Advice from spoiled times would mislead. */
        if (2 * seen.doubted.spoiled_sizes < seen.sizes)
            put_advice(run, file);
    }
    free(seen.row_text);
    free(seen.verdict_text);
}

const writer summary_writer = {begin, NULL, end};
