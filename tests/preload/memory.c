/* MPI_Alloc_mem. redop_dealloc tells whose a block is, since it refuses any but redop's. */
#include "spy.h"

enum { COUNT = 100000, BYTES = COUNT * sizeof(int) };

TEST(long_plain_blocks_are_redops_and_all_others_the_mpis)
{
    void *block;
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &block);
    EXPECT_OK(redop_dealloc(block));
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &block);
    MPI_Free_mem(block);
    ck_assert(redop_dealloc(block) == REDOP_ERR_ARG);

    MPI_Info info;
    MPI_Info_create(&info);
    MPI_Info_set(info, "mpi_minimum_memory_alignment", "64");
    void *others[3];
    MPI_Alloc_mem(BYTES, info, &others[0]);
    MPI_Alloc_mem(8, MPI_INFO_NULL, &others[1]);
    PMPI_Alloc_mem(BYTES, MPI_INFO_NULL, &others[2]);
    for (int i = 0; i < 3; i++)
        ck_assert(redop_dealloc(others[i]) == REDOP_ERR_ARG &&
                  MPI_Free_mem(others[i]) == MPI_SUCCESS);
    MPI_Info_free(&info);
}

TEST(a_block_serves_as_a_window_and_a_buffer)
{
    int *block, mine = world_rank + 1;
    MPI_Alloc_mem(BYTES, MPI_INFO_NULL, &block);
    for (int i = 0; i < COUNT; i++)
        block[i] = 0;
    MPI_Win window;
    MPI_Win_create(block, BYTES, sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &window);
    MPI_Win_fence(0, window);
    MPI_Put(&mine, 1, MPI_INT, mine % world_size, COUNT - 1, 1, MPI_INT, window);
    MPI_Win_fence(0, window);
    MPI_Win_free(&window);
    reduction call = {ALLREDUCE, MPI_IN_PLACE, block, COUNT, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD};
    ck_assert(call_seen(call) == MPI_SUCCESS && !went_to_mpi());
    ck_assert(block[0] == 0 && 2 * block[COUNT - 1] == world_size * (world_size + 1));
    MPI_Free_mem(block);
}
