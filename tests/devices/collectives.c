/* redop's collectives, with an op on the device or one that stages. Each test runs with host
 * buffers, with device buffers, and with a mix that differs from rank to rank. */
#include "subjects.h"

#include <stdlib.h>
#include <string.h>

typedef enum placement { ALL_HOST, ALL_DEVICE, MIXED_RANKS, MIXED_BUFFERS, PLACEMENTS } placement;

struct trial {
    subject *tried;
    size_t count;
    placement where;
    bool in_place;
    const char *mine, *total, *blank;
};

static bool sends_from_device(placement where)
{
    return where == ALL_DEVICE || (where != ALL_HOST && world_rank % 2 == 0);
}

static bool receives_on_device(placement where)
{
    return sends_from_device(where) != (where == MIXED_BUFFERS);
}

static buffer send_buffer(const struct trial *trial)
{
    return buffer_make(sends_from_device(trial->where), 0, trial->mine,
                       trial->count * trial->tried->size);
}

static buffer receive_buffer(const struct trial *trial, size_t count)
{
    return buffer_make(receives_on_device(trial->where), 0,
                       trial->in_place ? trial->mine : trial->blank, count * trial->tried->size);
}

static void finish(const struct trial *trial, buffer *send, buffer *recv, const char *expected)
{
    buffer_expect(recv, expected, "recv");
    buffer_expect(send, trial->mine, "send");
    buffer_free(send);
    buffer_free(recv);
}

static void try_allreduce(const struct trial *trial)
{
    redop_op *op = trial->tried->op;
    buffer send = send_buffer(trial), recv = receive_buffer(trial, trial->count);
    EXPECT_OK(redop_allreduce(trial->in_place ? MPI_IN_PLACE : send.bytes, recv.bytes,
                              (MPI_Count)trial->count, redop_mpi_type(op), op, MPI_COMM_WORLD));
    finish(trial, &send, &recv, trial->total);
}

static void try_reduce(const struct trial *trial, int root)
{
    redop_op *op = trial->tried->op;
    bool is_root = world_rank == root;
    buffer send = send_buffer(trial), recv = receive_buffer(trial, is_root ? trial->count : 0);
    EXPECT_OK(redop_reduce(is_root && trial->in_place ? MPI_IN_PLACE : send.bytes,
                           is_root ? recv.bytes : NULL, (MPI_Count)trial->count, redop_mpi_type(op),
                           op, root, MPI_COMM_WORLD));
    finish(trial, &send, &recv, trial->total);
}

static void try_reduce_scatter(const struct trial *trial)
{
    redop_op *op = trial->tried->op;
    size_t share = trial->count / (size_t)world_size, bytes = share * trial->tried->size;
    buffer send = send_buffer(trial);
    buffer recv = receive_buffer(trial, trial->in_place ? trial->count : share);
    EXPECT_OK(redop_reduce_scatter_block(trial->in_place ? MPI_IN_PLACE : send.bytes, recv.bytes,
                                         (MPI_Count)share, redop_mpi_type(op), op, MPI_COMM_WORLD));
    recv.size = bytes;
    finish(trial, &send, &recv, trial->total + (size_t)world_rank * bytes);
}

static void try_local(const struct trial *trial)
{
    redop_op *op = trial->tried->op;
    size_t bytes = trial->count * trial->tried->size;
    char *expected = subject_values(trial->tried, trial->count, 0);
    memcpy(expected, trial->in_place ? trial->mine : trial->blank, bytes);
    subject_reference(trial->mine, expected, trial->count, MPI_DATATYPE_NULL, trial->tried);
    buffer send = send_buffer(trial), recv = receive_buffer(trial, trial->count);
    EXPECT_OK(redop_reduce_local(send.bytes, recv.bytes, (MPI_Count)trial->count,
                                 redop_mpi_type(op), op));
    finish(trial, &send, &recv, expected);
    free(expected);
}

/* A thorough trial takes each placement both in place and not; the others alternate. */
static void try_all(subject *tried, size_t count, placement first, placement last, bool thorough)
{
    char *mine = subject_values(tried, count, (uint64_t)world_rank);
    char *blank = subject_values(tried, count, 99);
    char *total = subject_total(tried, count, world_size);
    for (placement where = first; where <= last; where++) {
        for (unsigned turn = 0; turn <= thorough; turn++) {
            struct trial trial = {tried, count, where, (where + turn) % 2, mine, total, blank};
            try_allreduce(&trial);
            try_reduce(&trial, (int)(where + count) % world_size);
            try_reduce_scatter(&trial);
            if (thorough)
                try_local(&trial);
        }
    }
    free(mine);
    free(blank);
    free(total);
}

static void try_kernels(placement first, placement last)
{
    for (subject_name name = BYTE_SUM; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        for (size_t count = 0; count < 2000; count = count * 40 + 1)
            try_all(&tried, count, first, last, true);
        /* More than a chunk. */
        if (name == AFFINE)
            try_all(&tried, 180001, first, last < MIXED_RANKS ? last : MIXED_RANKS, false);
        redop_free(&tried.op);
    }
}

TEST(host_buffers)
{
    try_kernels(ALL_HOST, ALL_HOST);
}

TEST(device_and_mixed_buffers)
{
    try_kernels(ALL_DEVICE, MIXED_BUFFERS);
}

TEST(staging_ops)
{
    subject tried = subject_on_cpu(AFFINE, 0);
    redop_op *ops[2] = {tried.op};
    EXPECT_OK(redop_create(subject_reference, &tried, NULL, 0, &ops[1]));
    EXPECT_OK(redop_set_mpi_type(ops[1], redop_mpi_type(ops[0])));
    for (int i = 0; i < 2; i++) {
        tried.op = ops[i];
        EXPECT_OK(redop_set_staging(tried.op, device_kind(), device_index()));
        try_all(&tried, 1001, ALL_HOST, MIXED_BUFFERS, true);
        redop_free(&ops[i]);
    }

    tried = (subject){.name = BYTE_SUM, .size = 1};
    EXPECT_OK(redop_wrap(MPI_SUM, &tried.op));
    EXPECT_OK(redop_set_mpi_type(tried.op, MPI_UINT8_T));
    EXPECT_OK(redop_set_staging(tried.op, device_kind(), device_index()));
    /* Few, since Open MPI's vector loops saturate where C wraps. */
    try_all(&tried, 7, ALL_HOST, MIXED_BUFFERS, true);
    redop_free(&tried.op);
}
