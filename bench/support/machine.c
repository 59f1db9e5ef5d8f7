#include "machine.h"
#include "failure.h"
#include "util.h"

#include <ctype.h>
#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <unistd.h>

enum { MAX_CPUS = 8192, ASSUMED_CACHE_BYTES = 64 << 20 };

/* What follows the key on the first line that starts with it, less colons and spaces. */
static bool read_entry(const char *path, const char *key, char *value, size_t room)
{
    FILE *file = fopen(path, "r");
    if (!file)
        return false;
    char line[512];
    bool found = false;
    while (!found && fgets(line, sizeof line, file))
        found = strncmp(line, key, strlen(key)) == 0;
    fclose(file);
    if (found) {
        const char *rest = line + strlen(key);
        rest += strspn(rest, ": \t");
        snprintf(value, room, "%.*s", (int)strcspn(rest, "\n"), rest);
    }
    return found;
}

static double read_number(const char *path, const char *key, double otherwise)
{
    char text[64];
    bool found = read_entry(path, key, text, sizeof text) && isdigit((unsigned char)text[0]);
    return found ? strtod(text, NULL) : otherwise;
}

double seconds_preempted(void)
{
    char text[96], *rest;
    if (!read_entry("/proc/thread-self/schedstat", "", text, sizeof text))
        return 0;
    (void)strtod(text, &rest);
    return strtod(rest, NULL) / 1e9;
}

void name_mpi(char *name, size_t room)
{
    char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    MPI_Get_library_version(version, &length);
    size_t used = 0;
    for (const char *c = version; *c && *c != ',' && *c != '\n' && used + 1 < room; c++)
        if (!isspace((unsigned char)*c))
            name[used++] = *c;
        else if (used && name[used - 1] != ' ')
            name[used++] = ' ';
    name[used] = '\0';
}

static size_t last_level_cache(void)
{
    double largest = 0;
    for (int index = 0; index < 8; index++) {
        char path[64];
        snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu0/cache/index%d/size", index);
        largest = fmax(largest, 1024 * read_number(path, "", 0));
    }
    return largest > 0 ? (size_t)largest : ASSUMED_CACHE_BYTES;
}

/* A core goes by its first hardware thread. */
static int core_of(int cpu)
{
    char path[96];
    snprintf(path, sizeof path, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list", cpu);
    return (int)read_number(path, "", cpu) % MAX_CPUS;
}

static int count_marks(const unsigned char *marks)
{
    int count = 0;
    for (int i = 0; i < MAX_CPUS; i++)
        count += marks[i];
    return count;
}

static void survey_binding(machine *here, int node_size)
{
    cpu_set_t allowed[MAX_CPUS / CPU_SETSIZE] = {0};
    sched_getaffinity(0, sizeof allowed, allowed);
    unsigned char cores[MAX_CPUS] = {0};
    int online = (int)sysconf(_SC_NPROCESSORS_ONLN);
    for (int cpu = 0; cpu < MAX_CPUS; cpu++)
        if (CPU_ISSET_S(cpu, sizeof allowed, allowed))
            cores[core_of(cpu)] = 1;
    int mine = count_marks(cores);
    PMPI_Allreduce(MPI_IN_PLACE, cores, MAX_CPUS, MPI_UNSIGNED_CHAR, MPI_MAX, here->node);
    int shared = count_marks(cores);

    /* Unbound: free to run wherever the node's other ranks do or, alone, anywhere at all. */
    bool roams = node_size > 1 ? mine == shared : CPU_COUNT_S(sizeof allowed, allowed) >= online;
    int worst[] = {mine > 1 && roams, node_size > shared, mine};
    PMPI_Allreduce(MPI_IN_PLACE, worst, LENGTH(worst), MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    here->unbound = worst[0];
    here->oversubscribed = worst[1];
    if (here->unbound)
        snprintf(here->binding, sizeof here->binding, "none");
    else if (worst[2] == 1)
        snprintf(here->binding, sizeof here->binding, "core");
    else
        snprintf(here->binding, sizeof here->binding, "up to %d cores", worst[2]);
}

void survey_machine(machine *here)
{
    name_mpi(here->mpi, sizeof here->mpi);
    succeeded(redop_device_name(REDOP_DEVICE_CPU, 0, here->cpu, sizeof here->cpu));
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &here->node);
    int node_rank, node_size;
    MPI_Comm_rank(here->node, &node_rank);
    MPI_Comm_size(here->node, &node_size);
    here->nodes = node_rank == 0;
    PMPI_Allreduce(MPI_IN_PLACE, &here->nodes, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    uint64_t cache = last_level_cache();
    PMPI_Allreduce(MPI_IN_PLACE, &cache, 1, MPI_UINT64_T, MPI_MAX, MPI_COMM_WORLD);
    here->cache_bytes = cache;
    survey_binding(here, node_size);
}

/* The tightest limit on this process's control group or one above it. Batch systems and containers
 * set these, and enforce them by killing. */
static double control_group_limit(void)
{
    double limit = read_number("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", INFINITY);
    char group[512] = "", path[600];
    read_entry("/proc/self/cgroup", "0::", group, sizeof group);
    for (;;) {
        snprintf(path, sizeof path, "/sys/fs/cgroup%s/memory.max", group);
        limit = fmin(limit, read_number(path, "", INFINITY));
        char *slash = strrchr(group, '/');
        if (!slash)
            return limit;
        *slash = '\0';
    }
}

bool have_memory_for(const machine *here, double bytes, size_t largest_size)
{
    PMPI_Allreduce(MPI_IN_PLACE, &bytes, 1, MPI_DOUBLE, MPI_SUM, here->node);
    double available =
        fmin(1024 * read_number("/proc/meminfo", "MemAvailable", INFINITY), control_group_limit());
    return bytes <= available ||
           fail("the size %s is beyond memory: the node of rank %d would need %.1f GiB and has "
                "%.1f GiB. Choose smaller sizes with -m",
                describe_size(largest_size).text, world_rank, bytes / 0x1p30, available / 0x1p30);
}
