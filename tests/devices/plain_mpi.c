/* The MPI's own collectives on host buffers, with an op that combines on the device. */
#include "subjects.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

TEST(ranks_take_devices_in_turn)
{
    int count = 0, index = -1;
    EXPECT_OK(redop_device_count(device_kind(), &count));
    MPI_Comm reversed;
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    EXPECT_OK(redop_pick_device(device_kind(), reversed, &index));
    MPI_Comm_free(&reversed);
    EXPECT(device_index() == world_rank % count, "got device %d", device_index());
    EXPECT(index == (world_size - 1 - world_rank) % count, "got device %d", index);
}

TEST(one_ranks_failure_to_pick_reaches_all)
{
    int index = -1, last = world_size - 1;
    redop_device kind = world_rank == last ? 7 : device_kind();
    int status = redop_pick_device(kind, MPI_COMM_WORLD, &index);
    EXPECT(status == (world_rank == last ? REDOP_ERR_ARG : REDOP_ERR_NO_DEVICE), "gave %d", status);
    EXPECT(index == -1, "the index was written");
}

TEST(one_ranks_missing_index_reaches_all)
{
    int index = -1;
    int status = redop_pick_device(device_kind(), MPI_COMM_WORLD, world_rank ? &index : NULL);
    EXPECT(status == (world_rank ? REDOP_ERR_NO_DEVICE : REDOP_ERR_ARG), "gave %d", status);
}

/* The ranks reach the pick with their duplicates at different stages. */
TEST(a_device_is_picked_while_a_duplicate_is_pending)
{
    for (int round = 0; round < 12; round++) {
        MPI_Comm comm, copy;
        MPI_Request request;
        int index = -1, expected = device_index();
        MPI_Comm_dup(MPI_COMM_WORLD, &comm);
        MPI_Comm_idup(comm, &copy, &request);
        if (world_rank == round % world_size)
            usleep(5000);
        if (round % 2)
            MPI_Barrier(comm);
        EXPECT_OK(redop_pick_device(device_kind(), comm, &index));
        EXPECT(index == expected, "got device %d", index);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        MPI_Comm_free(&copy);
        MPI_Comm_free(&comm);
    }
}

static void try_collectives(subject *tried, size_t count)
{
    MPI_Datatype type = redop_mpi_type(tried->op);
    MPI_Op op = redop_mpi_op(tried->op);
    size_t bytes = count * tried->size;
    char *mine = subject_values(tried, count, (uint64_t)world_rank);
    char *result = subject_values(tried, count, 99);
    char *total = subject_total(tried, count, world_size);
    char *prefix = subject_total(tried, count, world_rank + 1);

    MPI_Reduce(mine, result, (int)count, type, op, 0, MPI_COMM_WORLD);
    EXPECT(world_rank != 0 || memcmp(result, total, bytes) == 0, "MPI_Reduce is wrong");
    MPI_Scan(mine, result, (int)count, type, op, MPI_COMM_WORLD);
    EXPECT(memcmp(result, prefix, bytes) == 0, "MPI_Scan is wrong");
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, mine, (int)count, type, op, MPI_COMM_WORLD, &request);
    /* The request keeps the op, and so its device, alive. */
    redop_free(&tried->op);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(memcmp(mine, total, bytes) == 0, "MPI_Iallreduce is wrong");
    free(mine);
    free(result);
    free(total);
    free(prefix);
}

TEST(plain_mpi_collectives)
{
    for (subject_name name = BYTE_SUM; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        try_collectives(&tried, name == AFFINE ? 200001 : 1001);
    }
}

/* The op reads the datatype from inside MPI, after the program has freed it. */
TEST(a_field_that_the_datatype_leaves_out_is_kept)
{
    enum { COUNT = 50 };
    subject tried = subject_on_device(AFFINE, 0);
    MPI_Datatype type;
    MPI_Type_vector(2, 1, 2, MPI_UINT32_T, &type);
    MPI_Type_commit(&type);
    uint32_t *mine = (uint32_t *)subject_values(&tried, COUNT, (uint64_t)world_rank);
    uint32_t *total = (uint32_t *)subject_total(&tried, COUNT, world_size);
    for (size_t i = 1; i < 3 * COUNT; i += 3)
        total[i] = mine[i];
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, mine, COUNT, type, redop_mpi_op(tried.op), MPI_COMM_WORLD,
                   &request);
    MPI_Type_free(&type);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    EXPECT(memcmp(mine, total, COUNT * tried.size) == 0, "MPI_Iallreduce is wrong");
    free(mine);
    free(total);
    redop_free(&tried.op);
}
