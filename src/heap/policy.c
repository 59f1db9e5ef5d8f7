#include "heap/policy.h"
#include "memory/process.h"

#include <stdlib.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* This bounds all that sharing costs: the copy at a fork, and the memory without huge pages. */
enum { DEFAULT_LIMIT_MIB = 2048, MOST_LIMIT_MIB = 1 << 22 };

/* NULL unless the program was linked with an MPI. */
extern int PMPI_Comm_rank(void) __attribute__((weak));

/* It runs before every other library's, libc's included. */
__attribute__((constructor)) static void join(void)
{
    rdp_process_arena();
}

/* Shared memory escapes the limit on data, and its regions would use up that on address space. */
static bool is_limited(int resource)
{
    struct rlimit limit;
    return getrlimit(resource, &limit) != 0 || limit.rlim_cur != RLIM_INFINITY;
}

static size_t find_limit(void)
{
    const char *text = getenv("REDOP_HEAP_LIMIT");
    if (!rdp_sharing_is_allowed() || is_limited(RLIMIT_AS) || is_limited(RLIMIT_DATA))
        return 0;
    if (!text || !*text)
        return (size_t)DEFAULT_LIMIT_MIB << 20;
    char *end;
    long mebibytes = strtol(text, &end, 10);
    if (!*end && mebibytes >= 0 && mebibytes <= MOST_LIMIT_MIB)
        return (size_t)mebibytes << 20;
    static const char complaint[] = "redop-heap: off for this process: set REDOP_HEAP_LIMIT to a "
                                    "whole number of MiB from 0 to 4194304\n";
    syscall(SYS_write, STDERR_FILENO, complaint, sizeof complaint - 1);
    return 0;
}

static bool is_rank;

static void look_for_launcher(void)
{
    is_rank = getenv("PMIX_RANK") || getenv("PMI_RANK") || getenv("OMPI_COMM_WORLD_RANK");
}

/* Shells and launchers get the library too. An interpreter loads its MPI late, if at all. */
static bool may_reduce(const rdp_arena *arena)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (PMPI_Comm_rank || arena->has_collectives)
        return true;
    pthread_once(&once, look_for_launcher);
    return is_rank;
}

static void read_settings(void)
{
    rdp_joined_arena->heap_limit = find_limit();
}

rdp_arena *rdp_heap_arena(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    rdp_arena *arena = rdp_joined_arena;
    if (!arena || !may_reduce(arena))
        return NULL;
    pthread_once(&once, read_settings);
    return arena->heap_limit ? arena : NULL;
}
