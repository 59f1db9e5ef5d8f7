/* An MPI program that knows nothing of redop. With an argument it uses a session, not MPI_Init. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#if defined(OPEN_MPI) && OMPI_MAJOR_VERSION < 5
#include <mpi-ext.h>
#define PERSISTENT(name) MPIX_##name
#else
#define PERSISTENT(name) MPI_##name
#endif

static void require(int condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "wrong: %s\n", what);
        abort();
    }
}

static void count_ranks(MPI_Comm comm)
{
    int size, one = 1, sum = 0;
    MPI_Comm_size(comm, &size);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, comm);
    require(sum == size, "the count of ranks");
}

static int in_finalize(MPI_Comm comm, int key, void *value, void *unused)
{
    (void)comm, (void)key, (void)value, (void)unused;
    count_ranks(MPI_COMM_WORLD);
    return MPI_SUCCESS;
}

static void call_in_finalize(void)
{
    int key;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, in_finalize, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
}

static void count_ranks_below(int rank)
{
    int one = 1, sum = 0;
    MPI_Request request;
    MPI_Iscan(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
    require(sum == rank + 1, "MPI_Iscan");
    PERSISTENT(Scan_init)(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD, MPI_INFO_NULL, &request);
    for (one = 1; one <= 2; one++) {
        one == 1 ? MPI_Start(&request) : MPI_Startall(1, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE); /* NOLINT(clang-analyzer-optin.mpi.MPI-Checker) */
        require(sum == one * (rank + 1), "a persistent scan");
    }
    MPI_Request_free(&request);
}

static void use_world(void)
{
    int rank, size;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (rank == 0)
        call_in_finalize();
    double in[10] = {1, 1, 1, 1, 1, 1, 1, 1, 1, 1}, out[10] = {0};
    MPI_Allreduce(in, out, 0, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    MPI_Reduce(in, out, 10, MPI_DOUBLE, MPI_SUM, 0, MPI_COMM_WORLD);
    require(rank != 0 || out[9] == size, "MPI_Reduce");
    MPI_Reduce_scatter_block(in, out, 2, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
    require(out[1] == size, "MPI_Reduce_scatter_block");
    for (int i = 0; i < 2; i++)
        count_ranks(MPI_COMM_WORLD);
    count_ranks(MPI_COMM_SELF);
    count_ranks_below(rank);
    MPI_Comm brief;
    MPI_Comm_dup(MPI_COMM_WORLD, &brief);
    count_ranks(brief);
    count_ranks(brief);
    MPI_Comm_free(&brief);
    /* Rank 0's callback meets an ordinary call. */
    if (rank != 0)
        count_ranks(MPI_COMM_WORLD);
    MPI_Finalize();
}

static void use_session(void)
{
#if MPI_VERSION >= 4
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "plain", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    count_ranks(comm);
    MPI_Comm_free(&comm);
    MPI_Group_free(&group);
    MPI_Session_finalize(&session);
#else
    puts("this MPI has no sessions");
#endif
}

int main(int argc, char **argv)
{
    (void)argv;
    /* A relative LD_PRELOAD must survive this. */
    require(chdir("/") == 0, "chdir");
    (argc > 1 ? use_session : use_world)();
    puts("all right");
    return 0;
}
