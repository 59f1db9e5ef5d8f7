#include "preload/report.h"
#include "core/runtime.h"
#include "core/settings.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { COLLECTIVE_COUNT = RDP_REDUCE_SCATTER_BLOCK + 1 };
enum { NOBODY, FIRST_RANK, EVERY_RANK };

bool rdp_reporting;
static int audience = NOBODY;
static int reporting_rank = -1;

static struct tally {
    _Atomic uint64_t calls, bytes;
} tallies[COLLECTIVE_COUNT][RDP_PATH_COUNT];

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

/* The arguments of a call that failed, or of a rank that took no part, may mean nothing. */
static uint64_t input_bytes(const rdp_call *call, int result)
{
    if (result != MPI_SUCCESS || call->count <= 0 || call->root == MPI_PROC_NULL)
        return 0;
    MPI_Count size = 0;
    int blocks = 1;
    PMPI_Type_size_x(call->type, &size);
    if (call->collective == RDP_REDUCE_SCATTER_BLOCK)
        PMPI_Comm_size(call->comm, &blocks);
    return (uint64_t)call->count * (uint64_t)size * (uint64_t)blocks;
}

void rdp_report_count(const rdp_call *call, rdp_path path, int result)
{
    struct tally *tally = &tallies[call->collective][path];
    tally->calls++;
    tally->bytes += input_bytes(call, result);
}

/* This process's rank in the world if it is one that speaks, or else -1. */
static int speaking_rank(void)
{
    int rank = -1;
    if (rdp_mpi_usable())
        PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    return rank == 0 || audience == EVERY_RANK ? rank : -1;
}

void rdp_report_prepare(void)
{
    if (rdp_reporting)
        reporting_rank = speaking_rank();
}

void rdp_report_print(void)
{
    static const char *const collectives[] = {"MPI_Reduce", "MPI_Allreduce",
                                              "MPI_Reduce_scatter_block"};
    static const char *const paths[] = {"redop", "MPI:young", "MPI:communicator", "MPI:arguments"};
    if (reporting_rank < 0)
        return;
    /* One write keeps the ranks' tables apart. A line has at most 130 characters. */
    char text[(1 + COLLECTIVE_COUNT * RDP_PATH_COUNT) * 130], prefix[40];
    snprintf(prefix, sizeof prefix, "redop-preload: rank %d:", reporting_rank);
    char *end = text + sprintf(text, "%s %-24s %-16s %12s %16s\n", prefix, "function", "path",
                               "calls", "bytes");
    for (int collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        for (int path = 0; path < RDP_PATH_COUNT; path++) {
            uint64_t calls = tallies[collective][path].calls;
            uint64_t bytes = tallies[collective][path].bytes;
            if (calls)
                end += sprintf(end, "%s %-24s %-16s %12" PRIu64 " %16" PRIu64 "\n", prefix,
                               collectives[collective], paths[path], calls, bytes);
        }
    }
    fputs(text, stderr);
    fflush(stderr);
    reporting_rank = -1;
}

void rdp_warn(const char *cause)
{
    static atomic_flag has_warned = ATOMIC_FLAG_INIT;
    if (speaking_rank() >= 0 && !atomic_flag_test_and_set(&has_warned))
        fprintf(stderr, "redop-preload: reductions go to the MPI: %s\n", cause);
}
