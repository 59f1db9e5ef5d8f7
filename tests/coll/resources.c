/* Living beside the program: its messages, its threads, its communicators and its memory. */
#include "trial.h"

#include <malloc.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

/* This process's share of redop's shared memory. */
static size_t shared_bytes(void)
{
    size_t total = 0;
    char line[512];
    FILE *maps = fopen("/proc/self/smaps", "r");
    for (bool is_ours = false; maps && fgets(line, sizeof line, maps);) {
        if (strchr(line, '-') && !strstr(line, "kB") && !strstr(line, "VmFlags")) {
            is_ours = strstr(line, "memfd:redop") != NULL;
        } else if (is_ours && strncmp(line, "Pss:", 4) == 0) {
            total += 1024 * strtoul(line + 4, NULL, 10);
        }
    }
    if (maps)
        fclose(maps);
    return total;
}

TEST(settings_force_the_way_and_say_so)
{
    static const char *const ways[][2] = {
        {"REDOP_VERBOSE=1 REDOP_NODE_ALGORITHM=tree", "node: tree"},
        {"REDOP_VERBOSE=1 REDOP_NODE_ALGORITHM=exchange", "node: exchange"},
        {"REDOP_VERBOSE=1 REDOP_NODE_ALGORITHM=slices", "node: slices"},
        {"REDOP_VERBOSE=1 REDOP_NODE_SIZE=1", "network: wide"},
        {"REDOP_VERBOSE=1 REDOP_NODE_SIZE=1 REDOP_NETWORK_ALGORITHM=tree", "network: tree"},
        {"REDOP_VERBOSE=1 REDOP_SHARED_MEMORY=0 REDOP_NETWORK_ALGORITHM=halving", ": halving"},
    };
    for (size_t i = 0; i < sizeof ways / sizeof *ways; i++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, ways[i][0]);
        expect_way(&(struct trial){.collective = ALLREDUCE, .op = AFFINE_KERNEL, .count = 100},
                   comm, ways[i][1]);
        MPI_Comm_free(&comm);
    }
}

TEST(shared_buffers_are_read_in_place_and_outlive_their_communicator)
{
    struct trial trial = {.collective = ALLREDUCE, .op = AFFINE_KERNEL, .count = 5000};
    MPI_Comm maker, comm = comm_with(MPI_COMM_WORLD, "REDOP_VERBOSE=1");
    size_t bytes = trial_bytes(&trial, world_size);
    MPI_Comm_dup(MPI_COMM_WORLD, &maker);
    char *empty;
    EXPECT_OK(redop_alloc(0, maker, &empty));
    EXPECT_OK(redop_alloc(bytes + 999 * (size_t)world_rank, maker, &trial.send_memory));
    EXPECT_OK(redop_alloc(bytes, maker, &trial.recv_memory));
    MPI_Comm_free(&maker);
    ck_assert(empty && (uintptr_t)empty % 64 == 0 && (uintptr_t)trial.send_memory % 64 == 0);
    expect_way(&trial, comm, "in place");

    /* A rank that has freed its own buffer still reads the others'. */
    if (world_rank == 0) {
        EXPECT_OK(redop_dealloc(trial.send_memory));
        EXPECT_ERROR(redop_dealloc(trial.send_memory), REDOP_ERR_ARG, "already freed");
        trial.send_memory = NULL;
    }
    trial_run(&trial, comm);
    EXPECT_OK(redop_dealloc(trial.send_memory));
    EXPECT_OK(redop_dealloc(trial.recv_memory));
    EXPECT_OK(redop_dealloc(empty));

    /* The communicator of an allocation does not limit who may read it. */
    MPI_Comm_split(MPI_COMM_WORLD, world_rank == 0, 0, &maker);
    EXPECT_OK(redop_alloc(2 * bytes, maker, &trial.send_memory));
    trial.recv_memory = trial.send_memory + bytes;
    trial.count--;
    expect_way(&trial, comm, "in place");
    EXPECT_OK(redop_dealloc(trial.send_memory));
    MPI_Barrier(comm);
    EXPECT_OK(redop_alloc(1, MPI_COMM_SELF, &empty));
    EXPECT_OK(redop_dealloc(empty));
    MPI_Comm_free(&maker);
    MPI_Comm_free(&comm);
}

TEST(a_communicator_takes_little_shared_memory_until_long_vectors_come)
{
    enum { COMMS = 200 };
    MPI_Comm comms[COMMS];
    long grown = -(long)shared_bytes();
    for (int i = 0; i < COMMS; i++) {
        comms[i] = comm_with(MPI_COMM_WORLD, "");
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 500}, comms[i]);
    }
    MPI_Barrier(MPI_COMM_WORLD);
    grown += (long)shared_bytes();
    MPI_Allreduce(MPI_IN_PLACE, &grown, 1, MPI_LONG, MPI_SUM, MPI_COMM_WORLD);
    EXPECT(grown > 0 && grown <= (32L << 10) * COMMS * world_size, "%ld bytes", grown);
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}

static size_t bytes_in_use(void)
{
    malloc_trim(0);
    return harness_resident_bytes();
}

TEST(scratch_memory_is_bounded)
{
    /* The first run lets the MPI grow its own pools. A neighbour's ring is resident here too. */
    struct trial trial = {.collective = ALLREDUCE, .count = 2 << 20};
    MPI_Comm comm = comm_with(MPI_COMM_WORLD, "REDOP_NODE_SIZE=2");
    trial.send_memory = calloc(2, trial_bytes(&trial, 1));
    trial.recv_memory = trial.send_memory + trial_bytes(&trial, 1);
    trial_run(&trial, comm);
    MPI_Comm_free(&comm);
    comm = comm_with(MPI_COMM_WORLD, "REDOP_NODE_SIZE=2");
    trial_run(&trial, comm);
    size_t with = bytes_in_use();
    MPI_Comm_free(&comm);
    ptrdiff_t own = (ptrdiff_t)(with - bytes_in_use());
    EXPECT(own <= 3 << 20, "%td bytes of scratch beside the rings", own);
    free(trial.send_memory);
}

TEST(a_peer_blocked_in_a_large_send_gets_through)
{
    enum { BYTES = 4 << 20 };
    char *message = calloc(BYTES, 1);
    for (const char *const *path = every_path; *path; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, *path);
        MPI_Request request = MPI_REQUEST_NULL;
        if (world_rank == 0)
            MPI_Irecv(message, BYTES, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
        /* The wildcard receive is open all through this one, and must match nothing of it. */
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 10}, comm);
        if (world_rank == 1) {
            usleep(2000);
            MPI_Send(message, BYTES, MPI_BYTE, 0, 77, comm);
        }
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 10}, comm);
        MPI_Status status;
        MPI_Wait(&request, &status);
        ck_assert(world_rank != 0 || status.MPI_TAG == 77);
        MPI_Comm_free(&comm);
    }
    free(message);
}

static void *reduce_often(void *comm)
{
    for (size_t i = 0; i < 40; i++)
        trial_run(&(struct trial){.collective = i % COLLECTIVE_COUNT,
                                  .op = i % OP_KIND_COUNT,
                                  .count = 1 + i * i * 4,
                                  .maps = 2,
                                  .seed = (uintptr_t)i},
                  *(MPI_Comm *)comm);
    return NULL;
}

TEST(threads_reduce_on_different_communicators)
{
    enum { THREADS = 3 };
    MPI_Comm comms[THREADS];
    pthread_t threads[THREADS];
    comms[0] = comm_with(MPI_COMM_WORLD, "REDOP_NODE_SIZE=2");
    for (int i = 1; i < THREADS; i++)
        MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
    for (int i = 0; i < THREADS; i++)
        ck_assert(pthread_create(&threads[i], NULL, reduce_often, &comms[i]) == 0);
    for (int i = 0; i < THREADS; i++)
        pthread_join(threads[i], NULL);
    /* In another order on each rank, and the last is left to MPI_Finalize. */
    for (int i = 0; i < THREADS - 1; i++)
        MPI_Comm_free(&comms[(i + world_rank) % (THREADS - 1)]);
}

/* Meant for a /dev/shm of 64 MiB, which these rings would fill. */
TEST(many_communicators_leave_the_mpi_its_shared_memory)
{
    enum { COMMS = 24, BYTES = 4000 };
    static char sent[BYTES], received[BYTES];
    MPI_Comm comms[COMMS];
    for (int i = 0; i < COMMS; i++) {
        comms[i] = comm_with(MPI_COMM_WORLD, "");
        trial_run(&(struct trial){.collective = ALLREDUCE, .count = 100000}, comms[i]);
        MPI_Sendrecv(sent, BYTES, MPI_BYTE, (world_rank + 1) % world_size, 0, received, BYTES,
                     MPI_BYTE, MPI_ANY_SOURCE, 0, comms[i], MPI_STATUS_IGNORE);
    }
    for (int i = 0; i < COMMS; i++)
        MPI_Comm_free(&comms[i]);
}
