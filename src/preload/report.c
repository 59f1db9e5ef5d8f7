#include "preload/report.h"
#include "core/runtime.h"
#include "core/settings.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>

enum { NOBODY, FIRST_RANK, EVERY_RANK };

bool rdp_reporting;
static int audience = NOBODY;
static int reporting_rank = -1;

static struct tally {
    _Atomic uint64_t calls, bytes;
} tallies[RDP_TAKEN_COUNT][RDP_PATH_COUNT];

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
    if (call->count <= 0 || call->root == MPI_PROC_NULL ||
        RDP_IS_NULL(call->type, MPI_DATATYPE_NULL) || RDP_IS_NULL(call->comm, MPI_COMM_NULL))
        return 0;
    MPI_Count size = 0;
    int ranks = 1;
    PMPI_Type_size_x(call->type, &size);
    PMPI_Comm_size(call->comm, &ranks);
    return (uint64_t)call->count * (uint64_t)size * rdp_input_blocks(call, ranks);
}

void rdp_report_count(rdp_collective collective, rdp_path path, uint64_t bytes)
{
    tallies[collective][path].calls++;
    tallies[collective][path].bytes += bytes;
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
    if (rdp_reporting && reporting_rank < 0)
        reporting_rank = speaking_rank();
}

void rdp_report_print(void)
{
#define NAME_OF(name, parameters, width, collective) [collective] = "MPI_" #name,
    static const char *const collectives[] = {RDP_REDUCTIONS_WITH(NAME_OF, , INT)};
    static const char *const paths[] = {"redop", "MPI:young", "MPI:communicator", "MPI:arguments",
                                        "MPI:op"};
    if (reporting_rank < 0)
        return;
    /* One write keeps the ranks' tables apart. A line has at most 130 characters. */
    char text[(1 + RDP_TAKEN_COUNT * RDP_PATH_COUNT) * 130], prefix[40];
    snprintf(prefix, sizeof prefix, "redop-preload: rank %d:", reporting_rank);
    char *end = text + sprintf(text, "%s %-24s %-16s %12s %16s\n", prefix, "function", "path",
                               "calls", "bytes");
    for (int collective = 0; collective < RDP_TAKEN_COUNT; collective++) {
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
