/* A node whose ranks have little shared memory or none, or cannot open each other's. The C
 * library's answers are stood in for. Five ranks: the first has plenty, the next two have room for
 * one set of long slots, and the last two have none. A peer that was reached once stays in reach,
 * so the tests run in order. */
#include "trial.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

static rlim_t file_limit;
static bool hides_proc, declines_invitations;
static int invitations_taken;

int getrlimit(__rlimit_resource_t resource, struct rlimit *limit)
{
    int result = prlimit(0, resource, NULL, limit);
    if (resource == RLIMIT_FSIZE && file_limit)
        limit->rlim_cur = file_limit;
    return result;
}

static int refuse(void)
{
    errno = EACCES;
    return -1;
}

int stat(const char *path, struct stat *about)
{
    if (hides_proc && strncmp(path, "/proc/", 6) == 0 && strstr(path, "/fd/"))
        return refuse();
    return fstatat(AT_FDCWD, path, about, 0);
}

int connect(int descriptor, __CONST_SOCKADDR_ARG to, socklen_t length)
{
    const struct sockaddr_un *address = to.__sockaddr_un__;
    bool is_invitation =
        address->sun_family == AF_UNIX && strncmp(address->sun_path, "/dev/shm/redop-", 15) == 0;
    if (is_invitation && declines_invitations)
        return refuse();
    int result = (int)syscall(SYS_connect, descriptor, address, length);
    invitations_taken += is_invitation && result == 0;
    return result;
}

/* MPI_COMM_NULL on the ranks that are not in [first, end). */
static MPI_Comm ranks_between(int first, int end)
{
    MPI_Comm part, comm = MPI_COMM_NULL;
    MPI_Comm_split(MPI_COMM_WORLD, first <= world_rank && world_rank < end ? 0 : MPI_UNDEFINED, 0,
                   &part);
    if (part != MPI_COMM_NULL) {
        comm = comm_with(part, "REDOP_VERBOSE=1");
        MPI_Comm_free(&part);
    }
    return comm;
}

static const struct trial long_vector = {
    .collective = ALLREDUCE, .op = AFFINE_KERNEL, .count = 30000};
static const struct trial large_elements = {
    .collective = ALLREDUCE, .op = AFFINE_POINTER_KERNEL, .count = 3, .maps = 1000};

static void try_everything(MPI_Comm comm, const struct trial *telling, const char *way)
{
    if (comm == MPI_COMM_NULL)
        return;
    expect_way(telling, comm, way);
    for (enum collective collective = 0; collective < COLLECTIVE_COUNT; collective++) {
        struct trial trials[] = {long_vector, large_elements, {.op = SUM_KERNEL, .count = 5}};
        for (int i = 0; i < 3; i++) {
            trials[i].collective = collective;
            trials[i].root = 1;
            trials[i].seed = collective;
            trial_run(&trials[i], comm);
        }
    }
    MPI_Comm_free(&comm);
}

TEST(a_rank_that_reaches_nobody_is_a_node_of_its_own)
{
    ck_assert_int_eq(world_size, 5);
    file_limit = world_rank == 0 ? 0 : world_rank < 3 ? 4 << 20 : 1 << 20;
    hides_proc = declines_invitations = world_rank == 2;
    try_everything(ranks_between(0, 3), &long_vector, "among 2");
}

TEST(peers_that_cannot_be_opened_are_reached_by_invitation)
{
    declines_invitations = false;
    try_everything(ranks_between(0, 3), &long_vector, "ranks: node: ");
    ck_assert_int_eq(invitations_taken, world_rank == 2 ? 2 : 0);
}

TEST(ranks_with_no_shared_memory_send_messages)
{
    try_everything(ranks_between(0, 4), &long_vector, "among 2");
    try_everything(ranks_between(3, 5), &long_vector, "ranks: network: ");
}

/* Without long slots, large elements go to the MPI. */
TEST(a_node_does_without_long_slots)
{
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Comm hoards[2];
    for (int i = 0; i < 2; i++)
        if ((hoards[i] = ranks_between(1, 3)) != MPI_COMM_NULL)
            trial_run(&long_vector, hoards[i]);
    try_everything(ranks_between(0, 2), &large_elements, "the MPI's own");
    try_everything(ranks_between(1, 3), &large_elements, "the MPI's own");
    try_everything(ranks_between(0, 5), &large_elements, "the MPI's own");
    for (int i = 0; i < 2; i++)
        if (hoards[i] != MPI_COMM_NULL)
            MPI_Comm_free(&hoards[i]);
}
