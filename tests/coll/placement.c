/* What redop makes of the machine: levels, quotas, sleep and NUMA nodes. It holds the library's
 * objects, and the linker gives them the stand-ins below. For 8 ranks. */
#include "coll/engine/idle.h"
#include "coll/team/quota.h"
#include "coll/team/team.h"
#include "memory/shared.h"
#include "trial.h"

#include <ftw.h>
#include <redop/merges.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { RANKS = 8, CORES = 32 };

static int first_core, core_count = CORES, pretended_node = -1, sleeps;
static char folder[64];

int bound(pid_t process, size_t bytes, cpu_set_t *cores) __asm__("__wrap_sched_getaffinity");
int bound(pid_t process, size_t bytes, cpu_set_t *cores)
{
    (void)process;
    memset(cores, 0, bytes);
    for (int i = 0; i < core_count; i++)
        CPU_SET(first_core + i, cores);
    return 0;
}

int counted_sleep(const struct timespec *time, struct timespec *left) __asm__("__wrap_nanosleep");
int counted_sleep(const struct timespec *time, struct timespec *left)
{
    sleeps++;
    return clock_nanosleep(CLOCK_MONOTONIC, 0, time, left);
}

long real_call(long number, ...) __asm__("__real_syscall");
long moved_call(long number, long a, long b, long c, long d, long e,
                long f) __asm__("__wrap_syscall");
long moved_call(long number, long a, long b, long c, long d, long e, long f)
{
    if (number != SYS_getcpu || pretended_node < 0)
        return real_call(number, a, b, c, d, e, f);
    *(unsigned *)b = (unsigned)pretended_node;
    return 0;
}

/* All ranks have the group in `folder`, if there is one. */
const rdp_quotas *pretended_quotas(void) __asm__("__wrap_rdp_own_quotas");
const rdp_quotas *pretended_quotas(void)
{
    static rdp_quotas quotas;
    rdp_quotas_read(*folder ? folder : "/dev/null", &quotas);
    return &quotas;
}

/* Two sockets of two NUMA nodes, of two caches of four cores. */
static MPI_Comm comm_on_cores(int first, int count, int ranks)
{
    unsetenv("HWLOC_COMPONENTS");
    setenv("HWLOC_SYNTHETIC", "pack:2 numa:2 l3:2 core:4 pu:1", 1);
    first_core = first;
    core_count = count;
    MPI_Comm comm;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank / ranks, 0, &comm);
    trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, comm);
    return comm;
}

static void expect_same_bits(MPI_Comm comm)
{
    enum { COUNT = 3000 };
    static double input[COUNT], sum[COUNT], first[COUNT];
    uint64_t seed = (uint64_t)world_rank;
    for (int i = 0; i < COUNT; i++)
        input[i] = (double)harness_random(&seed) / 3;
    MPI_Datatype type = MPI_DOUBLE;
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_SUM, &op));
    for (int count = 3; count <= COUNT; count *= 1000) {
        EXPECT_OK(redop_allreduce(input, sum, count, type, op, comm));
        memcpy(first, sum, sizeof sum);
        MPI_Bcast(first, count, type, 0, comm);
        for (int i = 0; i < count; i++)
            EXPECT(first[i] == sum[i] && sum[i] > input[i], "element %d differs", i);
    }
    EXPECT_OK(redop_free(&op));
}

/* Rank r has the multiples of r + 2. */
static void expect_union(int64_t limit, MPI_Comm comm)
{
    int rank, size;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    int64_t *ids = malloc((size_t)limit * sizeof *ids);
    void *result = NULL;
    size_t count = 0, bytes = 0, seen = 0;
    for (int64_t id = 0; id < limit; id += rank + 2)
        ids[count++] = id;
    redop_op *op = NULL;
    EXPECT_OK(redop_create_union(REDOP_TYPE_INT64, &op));
    EXPECT_OK(redop_allreducev(ids, count * sizeof *ids, &result, &bytes, op, comm));
    const int64_t *all = result;
    for (int64_t id = 0; id < limit; id++) {
        bool is_anyones = false;
        for (int other = 0; other < size; other++)
            is_anyones = is_anyones || id % (other + 2) == 0;
        if (is_anyones)
            ck_assert(seen < bytes / sizeof *all && all[seen++] == id);
    }
    ck_assert_uint_eq(seen * sizeof *all, bytes);
    EXPECT_OK(redop_free(&op));
    free(result);
    free(ids);
}

/* sizes: the members of rank 0's group at each level, for an op that commutes. */
static void expect_levels(MPI_Comm comm, const char *sizes)
{
    const rdp_levels *levels = &rdp_team_find(comm)->topology.any_order;
    char found[RDP_MAX_LEVELS + 1] = "";
    for (int i = 0; i < levels->count; i++)
        found[i] = (char)('0' + levels->each[i].size);
    ck_assert_int_eq(levels->count, (int)strlen(sizes));
    EXPECT(world_rank != 0 || strcmp(found, sizes) == 0, "levels %s, not %s", found, sizes);
    for (int i = 0; i < 8 && levels->count > 1; i++)
        trial_run(&(struct trial){.collective = i & 1 ? REDUCE : ALLREDUCE,
                                  .op = i & 2 ? AFFINE_KERNEL : SUM_KERNEL,
                                  .count = i & 4 ? 20000 : 3,
                                  .root = i},
                  comm);
    expect_same_bits(comm);
    expect_union(100, comm);
    expect_union(100000, comm);
    MPI_Comm_free(&comm);
}

TEST(bound_ranks_get_the_levels_of_their_cores)
{
#ifndef RDP_HWLOC_LIBDIR
    SKIP("redop was built without hwloc");
#endif
    static const int uneven[RANKS] = {0, 17, 1, 4, 31, 2, 9, 16};
    expect_levels(comm_on_cores(4 * world_rank, 1, RANKS), "222");
    expect_levels(comm_on_cores(uneven[world_rank], 1, RANKS), "3222");
    expect_levels(comm_on_cores(world_rank % 2 * 16, 16, RANKS), "42");
}

TEST(buffers_are_read_in_place_across_caches_but_not_across_sockets)
{
#ifndef RDP_HWLOC_LIBDIR
    SKIP("redop was built without hwloc");
#endif
    struct trial trial = {.collective = ALLREDUCE, .op = AFFINE_KERNEL, .count = 5000};
    EXPECT_OK(redop_alloc(2 * trial_bytes(&trial, 1), MPI_COMM_SELF, &trial.send_memory));
    trial.recv_memory = trial.send_memory + trial_bytes(&trial, 1);
    for (int apart = 2; apart <= 4; apart += 2) {
        MPI_Comm comm = comm_on_cores(apart * world_rank, 1, RANKS);
        rdp_team *team = rdp_team_find(comm);
        ck_assert_int_gt(team->topology.any_order.count, 1);
        team->settings.verbose = true;
        expect_way(&trial, comm, apart == 2 ? "in place" : "node: exchange");
        MPI_Comm_free(&comm);
    }
    EXPECT_OK(redop_dealloc(trial.send_memory));
}

TEST(an_unbound_rank_or_a_small_node_means_one_level)
{
    bool is_loose = world_rank == 5;
    expect_levels(comm_on_cores(is_loose ? 0 : 4 * world_rank, is_loose ? CORES : 1, RANKS), "8");
    expect_levels(comm_on_cores(4 * world_rank, 1, 4), "4");
    setenv("REDOP_NODE_SIZE", "4", 1);
    MPI_Comm comm = comm_on_cores(4 * world_rank, 1, RANKS);
    unsetenv("REDOP_NODE_SIZE");
    expect_levels(comm, "42");
}

TEST(a_long_wait_sleeps_and_still_receives)
{
    enum { BYTES = 16 << 20, NANOSECONDS = 300000000 };
    MPI_Comm comm = comm_on_cores(0, CORES, RANKS);
    char *message = calloc(BYTES, 1);
    MPI_Request request = MPI_REQUEST_NULL;
    if (world_rank == 0)
        MPI_Irecv(message, BYTES, MPI_BYTE, 1, 0, comm, &request);
    if (world_rank == 1) {
        message[BYTES - 1] = 7;
        usleep(NANOSECONDS / 1000);
        MPI_Send(message, BYTES, MPI_BYTE, 0, 0, comm);
    }
    struct timespec before, after;
    sleeps = 0;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &before);
    trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, comm);
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &after);
    long used = (after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec;
    EXPECT(world_rank < 2 || (sleeps > 0 && used < NANOSECONDS / 2), "%d sleeps, and %ld ns used",
           sleeps, used);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    ck_assert(world_rank != 0 || message[BYTES - 1] == 7);
    free(message);
    MPI_Comm_free(&comm);
}

/* text may name the folder with %s. */
static void put(const char *name, const char *text)
{
    char path[256];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    for (char *slash = path + strlen(folder); (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        mkdir(path, 0700);
    }
    FILE *file = fopen(path, "w");
    ck_assert(file);
    fprintf(file, text, folder, folder);
    fclose(file);
}

static int remove_one(const char *path, const struct stat *about, int kind, struct FTW *walk)
{
    (void)about, (void)kind, (void)walk;
    return remove(path);
}

static void expect_quotas(uint32_t tightest, uint32_t next)
{
    const rdp_quotas *quotas = pretended_quotas();
    ck_assert_uint_eq(quotas->each[0].millicores, tightest);
    ck_assert_uint_eq(quotas->each[1].millicores, next);
    ck_assert_uint_eq(quotas->each[2].millicores, 0);
}

static void read_both_versions(void)
{
    strcpy(folder, "/tmp/redop-quota-XXXXXX");
    ck_assert(mkdtemp(folder));
    expect_quotas(0, 0);
    put("mountinfo", "cut short - \n"
                     "1 0 0:1 / /none rw - cgroup cgroup rw,cpuset\n"
                     "2 0 0:2 /pod %s/v1 rw shared:9 - cgroup cgroup rw,cpuacct,cpu\n"
                     "3 0 0:3 / %s/v2 rw - cgroup2 cgroup2 rw\n");
    put("v1/cpu.cfs_quota_us", "75000\n");
    put("v1/cpu.cfs_period_us", "50000\n");
    put("v1/task/cpu.cfs_quota_us", "-1\n");
    put("v1/task/cpu.cfs_period_us", "100000\n");
    put("v2/job/cpu.max", "400000 100000\n");
    put("v2/job/step/cpu.max", "max 100000\n");
    put("v2/job/step/task/cpu.max", "900000 100000\n");
    put("cgroup", "3:cpuset:/\n2:cpuacct,cpu:/pod/task\n0::/job\n");
    expect_quotas(1500, 0);
    put("cgroup", "2:cpu:/pod2\n");
    expect_quotas(0, 0);
    put("cgroup", "0::/job/step/task\n");
    expect_quotas(4000, 9000);
}

static bool sleeps_after_a_millisecond(void)
{
    sleeps = 0;
    for (int i = 0; i < 2000 && !sleeps; i++)
        rdp_idle_slowly(&(rdp_patience){RDP_SPINS, rdp_nanoseconds() - 1000000});
    return sleeps > 0;
}

TEST(ranks_that_outnumber_their_quota_are_crowded_and_sleep_early)
{
    if (world_rank == 0)
        read_both_versions();
    MPI_Bcast(folder, sizeof folder, MPI_CHAR, 0, MPI_COMM_WORLD);
    for (int ranks = 4; ranks <= RANKS; ranks += 4) {
        MPI_Comm comm = comm_on_cores(0, CORES, ranks);
        ck_assert(rdp_team_find(comm)->crowded == (ranks > 4));
        ck_assert(rdp_time_is_rationed == (ranks > 4));
        MPI_Comm_free(&comm);
    }
    int early = sleeps_after_a_millisecond();
    MPI_Allreduce(MPI_IN_PLACE, &early, 1, MPI_INT, MPI_LOR, MPI_COMM_WORLD);
    ck_assert(early);
    if (world_rank == 0)
        nftw(folder, remove_one, 8, FTW_DEPTH | FTW_PHYS);
    *folder = '\0';
    rdp_time_is_rationed = false;
}

TEST(a_reused_block_gets_its_memory_from_its_owner)
{
    enum { BYTES = 5 << 20 };
    int node;
    void *page = &node;
    if (real_call(SYS_move_pages, 0L, 1L, &page, NULL, &node, 0L) != 0)
        SKIP("the system does not say where pages are");
    pretended_node = node;
    char *untouched, *block;
    EXPECT_OK(redop_alloc(BYTES, MPI_COMM_WORLD, &untouched));
    EXPECT_OK(redop_dealloc(untouched));
    block = rdp_shared_allocate(BYTES);
    ck_assert(block < untouched + BYTES && untouched < block + BYTES);
    static unsigned char resident[BYTES / 4096];
    ck_assert(mincore(block, BYTES, resident) == 0);
    for (long i = 0; i < BYTES / sysconf(_SC_PAGESIZE); i++)
        EXPECT(resident[i] & 1, "page %ld is left to whoever touches it first", i);

    /* Pages are kept while the owner stays, and replaced once it has moved. */
    page = block;
    ck_assert(real_call(SYS_move_pages, 0L, 1L, &page, NULL, &node, 0L) == 0);
    for (int moved = 0; moved <= 1; moved++) {
        memset(block, 1, BYTES);
        rdp_shared_release(block);
        pretended_node = node + moved;
        block = rdp_shared_allocate(BYTES);
        ck_assert_int_eq(block[BYTES / 2], !moved);
    }
    rdp_shared_release(block);
    pretended_node = -1;
}
