#include "common.h"

const char *const merge_paths[] = {
    "",
    "REDOP_NODE_SIZE=1",
    "REDOP_NODE_SIZE=2",
    "REDOP_NODE_SIZE=3 REDOP_NODE_PLACEMENT=round-robin",
    NULL,
};

int concatenate(const void *left, size_t left_size, const void *right, size_t right_size,
                redop_output *out, void *data)
{
    (void)data;
    char *to;
    int status = redop_output_resize(out, left_size, &to);
    if (status)
        return status;
    memcpy(to, left, left_size);
    status = redop_output_resize(out, left_size + right_size, &to);
    if (status)
        return status;
    memcpy(to + left_size, right, right_size);
    EXPECT(((uintptr_t)left | (uintptr_t)right | (uintptr_t)to) % _Alignof(max_align_t) == 0,
           "%p, %p or %p is not aligned", left, right, (void *)to);
    return 0;
}

int merge_call(const void *send, size_t size, redop_op *op, int root, MPI_Comm comm, void **result,
               size_t *result_size)
{
    return root < 0 ? redop_allreducev(send, size, result, result_size, op, comm)
                    : redop_reducev(send, size, result, result_size, op, root, comm);
}

void expect_merged(const void *send, size_t size, redop_op *op, int root, MPI_Comm comm,
                   const void *expected, size_t expected_size)
{
    int rank;
    MPI_Comm_rank(comm, &rank);
    size_t result_size = 1;
    void *result = &rank;
    EXPECT_OK(merge_call(send, size, op, root, comm, &result, &result_size));
    if (root < 0 || root == rank)
        EXPECT(result && result_size == expected_size && !memcmp(result, expected, expected_size),
               "root %d: %zu wrong bytes, for %zu", root, result_size, expected_size);
    else
        EXPECT(!result && result_size == 0, "a result away from the root");
    free(result);
}

int64_t *multiples_of(int64_t step, size_t count)
{
    int64_t *ids = malloc(count * sizeof *ids + 1);
    ck_assert(ids);
    for (size_t i = 0; i < count; i++)
        ids[i] = (int64_t)i * step;
    return ids;
}
