/* The two tests that take seconds. */
#include "trial.h"

#include <redop/kernel.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

TEST(communicators_come_and_go_in_flat_memory)
{
    size_t warm = 0;
    for (int cycle = 0; cycle < 12500; cycle++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, cycle % 2 ? "" : "REDOP_NODE_SIZE=1");
        MPI_Comm_free(&comm);
        /* Intel MPI's own tables take this long to fill. */
        if (cycle == 3000)
            warm = harness_resident_bytes();
    }
    EXPECT(harness_resident_bytes() < warm + (1 << 20), "memory grew from %zu to %zu", warm,
           harness_resident_bytes());
}

REDOP_KERNEL(
    bytes, typedef uint8_t bytes_elem; typedef void bytes_state;
    static inline bytes_elem bytes_combine(bytes_elem a, bytes_elem b, const bytes_state *s) {
        return (bytes_elem)(a + b);
    })

enum { WINDOW = 16 << 20, WINDOWS = 129 };

/* Over 2 GiB of addresses on 32 MiB of memory: the last window is its own, and the others are all
 * one. A count or offset that is cut to 32 bits misses the last. */
static uint8_t *map_long_buffer(void)
{
    int file = memfd_create("window", 0);
    ck_assert(ftruncate(file, 2 * WINDOW) == 0);
    uint8_t *base =
        mmap(NULL, (size_t)WINDOWS * WINDOW, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (size_t i = 0; i < WINDOWS; i++)
        ck_assert(mmap(base + i * WINDOW, WINDOW, PROT_READ | PROT_WRITE,
                       MAP_SHARED | MAP_FIXED | MAP_POPULATE, file,
                       i == WINDOWS - 1 ? WINDOW : 0) != MAP_FAILED);
    close(file);
    return base;
}

TEST(counts_past_two_to_the_31)
{
    size_t count = (size_t)WINDOWS * WINDOW - 5, tail = (size_t)(WINDOWS - 2) * WINDOW;
    uint8_t *send = map_long_buffer(), *recv = map_long_buffer();
    for (size_t i = tail; i < count; i++)
        send[i] = (uint8_t)((i >> 24) + i * 3 + (size_t)world_rank);
    redop_op *op;
    EXPECT_OK(redop_create_kernel(&bytes, NULL, REDOP_COMMUTES, &op));
    for (int path = 0; path < 2; path++) {
        MPI_Comm comm = comm_with(MPI_COMM_WORLD, path ? "REDOP_NODE_SIZE=1" : "");
        memset(recv + tail, 0, 2 * WINDOW);
        /* Segments in flight lie closer together than a window, so the aliases never collide. */
        EXPECT_OK(redop_allreduce(send, recv, (MPI_Count)count, MPI_UINT8_T, op, comm));
        size_t ranks = (size_t)world_size;
        for (size_t i = tail; i < count; i++)
            EXPECT(recv[i] == (uint8_t)(ranks * ((i >> 24) + i * 3) + ranks * (ranks - 1) / 2),
                   "wrong at %zu on path %d", i, path);
        ck_assert_uint_eq(recv[count], 0);
        MPI_Comm_free(&comm);
    }
    redop_free(&op);
}
