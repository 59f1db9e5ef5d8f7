#include "preload/times.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static const char *const size_names[] = {"<= 64 B",  "<= 1 KiB",  "<= 16 KiB", "<= 256 KiB",
                                         "<= 4 MiB", "<= 64 MiB", "> 64 MiB"};
enum { SIZES = sizeof size_names / sizeof *size_names, SHORTEST = 64, SIZE_STEP = 16 };

static struct row {
    _Atomic uint64_t calls, nanoseconds;
} rows[RDP_MODE_COUNT][RDP_COLLECTIVE_COUNT][SIZES];

uint64_t rdp_times_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

void rdp_times_add(rdp_mode mode, rdp_collective collective, uint64_t bytes, unsigned calls,
                   uint64_t nanoseconds)
{
    int size = 0;
    for (uint64_t most = SHORTEST; bytes > most && size < SIZES - 1; most *= SIZE_STEP)
        size++;
    rows[mode][collective][size].calls += calls;
    rows[mode][collective][size].nanoseconds += nanoseconds;
}

/* The layer wakes only at its first call, so the kernel is asked when the process began. Gives 0 if
 * it does not say. */
static double seconds_of_run(uint64_t end)
{
    enum { START_FIELD = 22 };
    char line[1024] = "";
    FILE *file = fopen("/proc/self/stat", "re");
    if (!file)
        return 0;
    /* The second field is a name in brackets, which may hold anything. */
    const char *field = fread(line, 1, sizeof line - 1, file) ? strrchr(line, ')') : NULL;
    fclose(file);
    for (int passed = 2; field && passed < START_FIELD; passed++)
        field = strchr(field + 1, ' ');
    return field ? 1e-9 * (double)end - strtod(field, NULL) / (double)sysconf(_SC_CLK_TCK) : 0;
}

static void print_verdict(FILE *text, const char *prefix, double spent, double run, bool redop_ran)
{
    fprintf(text, "%s reductions took %.3f s", prefix, spent);
    if (run <= 0) {
        fputs("\n", text);
        return;
    }
    /* The calls of several threads may add up to more than the run. */
    double share = spent < run ? 100 * spent / run : 100;
    fprintf(text, " of the run's %.2f s, so %s could save at most %.1f%%%s\n", run,
            redop_ran ? "faster ones" : "redop", share, redop_ran ? " more" : "");
}

void rdp_times_print(FILE *text, const char *prefix, uint64_t run_end, bool redop_ran)
{
    double run = seconds_of_run(run_end), spent = 0;
    fprintf(text, "%s %-30s %-16s %12s %16s %8s\n", prefix, "function", "input", "calls", "seconds",
            "of run");
    for (int mode = 0; mode < RDP_MODE_COUNT; mode++) {
        for (int collective = 0; collective < RDP_COLLECTIVE_COUNT; collective++) {
            for (int size = 0; size < SIZES; size++) {
                const struct row *row = &rows[mode][collective][size];
                double seconds = 1e-9 * (double)row->nanoseconds;
                spent += seconds;
                if (row->calls == 0)
                    continue;
                fprintf(text, "%s %-30s %-16s %12" PRIu64 " %16.6f", prefix,
                        rdp_function_name(mode, collective), size_names[size], (uint64_t)row->calls,
                        seconds);
                if (run > 0)
                    fprintf(text, " %7.1f%%", 100 * seconds / run);
                fputs("\n", text);
            }
        }
    }
    print_verdict(text, prefix, spent, run, redop_ran);
}
