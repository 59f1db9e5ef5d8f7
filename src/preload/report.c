#include "preload/report.h"
#include "core/runtime.h"
#include "core/settings.h"
#include "preload/times.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdlib.h>

enum { NOBODY, FIRST_RANK, EVERY_RANK };

bool rdp_reporting;
static int audience = NOBODY;
static int reporting_rank = -1;
static uint64_t run_end;

static struct tally {
    _Atomic uint64_t calls, bytes;
} tallies[RDP_MODE_COUNT][RDP_COLLECTIVE_COUNT][RDP_PATH_COUNT];

static void read_setting(void)
{
    static const char *const choices[] = {"0", "1", "all", NULL};
    if (rdp_setting_choice("REDOP_PRELOAD_REPORT", choices, &audience))
        fprintf(stderr, "redop-preload: %s\n", redop_last_error());
    rdp_reporting = audience != NOBODY;
}

void rdp_report_start(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, read_setting);
}

/* The arguments of a rank that takes no part may mean nothing. */
uint64_t rdp_report_weigh(const rdp_reduction *call)
{
    if ((call->count <= 0 && !call->counts) || call->root == MPI_PROC_NULL ||
        RDP_IS_NULL(call->type, MPI_DATATYPE_NULL) || RDP_IS_NULL(call->comm, MPI_COMM_NULL))
        return 0;
    MPI_Count size = 0;
    int ranks = 1;
    PMPI_Type_size_x(call->type, &size);
    PMPI_Comm_size(call->comm, &ranks);
    return rdp_inputs_of(call, ranks) * (uint64_t)size;
}

void rdp_report_count(rdp_mode mode, rdp_collective collective, rdp_path path, uint64_t bytes)
{
    tallies[mode][collective][path].calls++;
    tallies[mode][collective][path].bytes += bytes;
}

/* This process's rank in the world if it is one that speaks, or else -1. */
static int speaking_rank(void)
{
    int rank = -1;
    MPI_Group job = rdp_job_group();
    if (job != MPI_GROUP_NULL) {
        PMPI_Group_rank(job, &rank);
        PMPI_Group_free(&job);
    }
    return rank == 0 || audience == EVERY_RANK ? rank : -1;
}

void rdp_report_prepare(void)
{
    if (rdp_reporting && reporting_rank < 0)
        reporting_rank = speaking_rank();
    run_end = rdp_times_now();
}

static void print_rows(FILE *text, const char *prefix, const char *function,
                       const struct tally each[RDP_PATH_COUNT], struct tally *all)
{
    static const char *const paths[] = {"redop",         "MPI:young", "MPI:communicator",
                                        "MPI:arguments", "MPI:op",    "MPI:function"};
    for (int path = 0; path < RDP_PATH_COUNT; path++) {
        uint64_t calls = each[path].calls, bytes = each[path].bytes;
        all->calls += calls;
        all->bytes += bytes;
        if (calls)
            fprintf(text, "%s %-30s %-16s %12" PRIu64 " %16" PRIu64 "\n", prefix, function,
                    paths[path], calls, bytes);
    }
}

static double percent(uint64_t part, uint64_t whole)
{
    return whole ? 100.0 * (double)part / (double)whole : 0;
}

/* Whether redop took any call. */
static bool print_paths(FILE *text, const char *prefix)
{
    fprintf(text, "%s %-30s %-16s %12s %16s\n", prefix, "function", "path", "calls", "bytes");
    struct tally all = {0, 0}, taken = {0, 0};
    for (int mode = 0; mode < RDP_MODE_COUNT; mode++) {
        for (int collective = 0; collective < RDP_COLLECTIVE_COUNT; collective++) {
            const struct tally *each = tallies[mode][collective];
            print_rows(text, prefix, rdp_function_name(mode, collective), each, &all);
            taken.calls += each[RDP_PATH_FAST].calls;
            taken.bytes += each[RDP_PATH_FAST].bytes;
        }
    }
    fprintf(text, "%s redop took %.1f%% of %" PRIu64 " calls, and %.1f%% of their bytes\n", prefix,
            percent(taken.calls, all.calls), (uint64_t)all.calls, percent(taken.bytes, all.bytes));
    return taken.calls > 0;
}

void rdp_report_print(void)
{
    /* One write keeps the ranks' tables apart. */
    char *whole = NULL, prefix[40];
    size_t length;
    FILE *text = reporting_rank < 0 ? NULL : open_memstream(&whole, &length);
    if (!text)
        return;
    snprintf(prefix, sizeof prefix, "redop-preload: rank %d:", reporting_rank);
    rdp_times_print(text, prefix, run_end, print_paths(text, prefix));
    if (fclose(text) == 0)
        fputs(whole, stderr);
    fflush(stderr);
    free(whole);
    reporting_rank = -1;
}

void rdp_warn(const char *cause)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (speaking_rank() >= 0 && !atomic_flag_test_and_set(&has_warned))
        fprintf(stderr, "redop-preload: reductions go to the MPI: %s\n", cause);
}
