/* Setting communicators up beside the program's own use of them. */
#include "trial.h"

#include <stdlib.h>
#include <unistd.h>

#ifndef OPEN_MPI
TEST(running_out_of_communicators_falls_back)
{
    enum { MORE_THAN_THERE_ARE = 1 << 16 };
    static MPI_Comm hoard[MORE_THAN_THERE_ARE];
    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, errors_return());
    int count = 0;
    while (count < MORE_THAN_THERE_ARE && MPI_Comm_dup(MPI_COMM_SELF, &hoard[count]) == MPI_SUCCESS)
        count++;
    setenv("REDOP_VERBOSE", "1", 1);
    setenv("REDOP_NODE_SIZE", "1", 1);
    expect_way(&(struct trial){.collective = ALLREDUCE, .op = AFFINE_KERNEL, .count = 9}, comm,
               count < MORE_THAN_THERE_ARE ? "the MPI's own" : "network");
    unsetenv("REDOP_VERBOSE");
    unsetenv("REDOP_NODE_SIZE");
    for (int collective = 0; collective < COLLECTIVE_COUNT; collective++)
        trial_run(&(struct trial){.collective = collective, .op = AFFINE_KERNEL, .count = 5000},
                  comm);
    while (count > 0)
        MPI_Comm_free(&hoard[--count]);
    MPI_Comm_free(&comm);
}
#endif

TEST(a_first_call_may_come_while_a_duplicate_is_pending)
{
    for (int i = 0; i < 8; i++) {
        MPI_Comm comm, copy;
        MPI_Request requests[2];
        int received;
        /* Other ranks each time, so that no earlier private communicator serves. */
        MPI_Comm_split(MPI_COMM_WORLD, world_rank == i % 4, 0, &comm);
        MPI_Irecv(&received, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &requests[0]);
        MPI_Comm_idup(comm, &copy, &requests[1]);
        if (world_rank % 2)
            usleep(10000);
        if (i < 4)
            setenv("REDOP_NODE_SIZE", "1", 1);
        trial_run(
            &(struct trial){.collective = i % 2 ? ALLREDUCE : PERSISTENT_ALLREDUCE, .count = 5},
            comm);
        unsetenv("REDOP_NODE_SIZE");
        int rank;
        MPI_Comm_rank(comm, &rank);
        MPI_Send(&i, 1, MPI_INT, rank, 0, comm);
        MPI_Status statuses[2];
        MPI_Waitall(2, requests, statuses);
        ck_assert_int_eq(received, i);
        MPI_Comm_free(&copy);
        MPI_Comm_free(&comm);
    }
}

/* MPICH has 2,048 in all. Intel MPI aborts by itself once a few hundred have seen a collective. */
TEST(the_program_keeps_its_allowance_of_communicators)
{
    enum { MOST = 1500 };
    static MPI_Comm comms[MOST];
    int count = mpi_is_intels() ? 200 : MOST;
    MPI_Comm pair;
    MPI_Comm_split(MPI_COMM_WORLD, world_rank / 2, -world_rank, &pair);
    for (int i = 0; i < count && world_rank < 2; i++)
        comms[i] = comm_with(pair, "REDOP_NODE_SIZE=1");
    for (int i = 0; i < count && world_rank < 2; i++) {
        if (i % 100 == 0)
            trial_run(&(struct trial){.collective = SCAN, .op = AFFINE_KERNEL, .count = 9},
                      comms[i]);
        MPI_Comm_free(&comms[i]);
    }
    MPI_Comm_free(&pair);
    /* A wait of redop's sleeps, and leaves the cores to the two that work. */
    trial_run(&(struct trial){.collective = ALLREDUCE, .count = 1}, MPI_COMM_WORLD);
}
