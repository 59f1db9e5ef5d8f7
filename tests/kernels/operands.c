/* What an op may do to its operands without harm to the program's data. */
#include "harness.h"

#include <redop/kernel.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* The datatypes have only x and y. */
typedef struct {
    int before, x, between, y, after;
} record;

enum { KEPT = 77, MOST = 2000, ROOM = 1 << 16 };

static record add(record a, record b)
{
    return (record){a.before, a.x + b.x, -1, a.y + b.y, a.after};
}

REDOP_KERNEL(
    by_value, typedef record by_value_elem; typedef void by_value_state;
    static inline record by_value_combine(record a, record b, const void *s) { return add(a, b); })

REDOP_KERNEL_PTR(
    by_pointer, typedef record by_pointer_elem; typedef void by_pointer_state;
    static inline void by_pointer_combine(const record *in, record *inout, size_t size,
                                          const void *s) { *inout = add(*in, *inout); })

static int assign_whole(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type, (void)data;
    for (size_t i = 0; i < count; i++)
        ((record *)inout)[i] = add(((const record *)in)[i], ((record *)inout)[i]);
    return 0;
}

enum { OP_KINDS = 4 };

static redop_op *make_op(int kind)
{
    redop_op *op;
    EXPECT_OK(kind == 0 ? redop_create(assign_whole, NULL, NULL, 0, &op)
                        : redop_create_kernel(kind == 1 ? &by_pointer : &by_value, NULL, 0, &op));
    if (kind == 3)
        EXPECT_OK(redop_set_threads(op, 2));
    return op;
}

static MPI_Datatype make_type(MPI_Aint lower_bound)
{
    MPI_Datatype fields, type;
    MPI_Type_create_indexed_block(2, 1, (int[]){1, 3}, MPI_INT, &fields);
    MPI_Type_create_resized(fields, lower_bound, sizeof(record), &type);
    MPI_Type_commit(&type);
    MPI_Type_free(&fields);
    return type;
}

/* ROOM bytes, with no memory on either side. */
static char *fenced(void)
{
    char *map = mmap(NULL, 3 * ROOM, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(map != MAP_FAILED && mprotect(map + ROOM, ROOM, PROT_READ | PROT_WRITE) == 0);
    return map + ROOM;
}

/* These two see the ints from the first x to the last y. */
static void fill(int *from_x, size_t count, int factor)
{
    for (size_t i = 0; i < 5 * count - 2; i++)
        from_x[i] = i % 5 == 0 || i % 5 == 2 ? factor * (int)i : KEPT;
}

static void expect_filled(const int *from_x, size_t count, int factor)
{
    for (size_t i = 0; i < 5 * count - 2; i++)
        EXPECT(from_x[i] == (i % 5 == 0 || i % 5 == 2 ? factor * (int)i : KEPT),
               "int %zu of %zu records is %d", i + 1, count, from_x[i]);
}

TEST(whole_structs_may_be_assigned_though_the_buffers_ends_are_absent)
{
    char *left = fenced(), *right = fenced();
    for (int i = 0; i < OP_KINDS * 2 * 2 * 2; i++) {
        redop_op *op = make_op(i / 8);
        MPI_Datatype type = make_type(i & 1 ? sizeof(int) : 0);
        for (size_t count = 1; count <= MOST; count = count * 3 - 1) {
            size_t place = i & 2 ? ROOM - (5 * count - 2) * sizeof(int) : 0;
            int *in = (int *)(left + place), *inout = (int *)(right + place);
            fill(in, count, 1);
            fill(inout, count, 2);
            if (i & 4)
                MPI_Reduce_local(in - 1, inout - 1, (int)count, type, redop_mpi_op(op));
            else
                EXPECT_OK(redop_reduce_local(in - 1, inout - 1, (MPI_Count)count, type, op));
            expect_filled(in, count, 1);
            expect_filled(inout, count, 3);
        }
        MPI_Type_free(&type);
        EXPECT_OK(redop_free(&op));
    }
    munmap(left - ROOM, 3 * ROOM);
    munmap(right - ROOM, 3 * ROOM);
}

/* Each datatype is first read from inside MPI's progress, after the program has freed it. */
TEST(mpis_collectives_keep_the_fields_that_a_datatype_leaves_out)
{
    static record send[MOST], recv[MOST];
    for (int i = 0; i < OP_KINDS * 2; i++) {
        redop_op *op = make_op(i / 2);
        MPI_Datatype type = make_type(0);
        int count = i % 2 ? MOST : 1;
        fill(&send->x, (size_t)count, world_rank + 1);
        fill(&recv->x, (size_t)count, 0);
        MPI_Request request;
        MPI_Iallreduce(send, recv, count, type, redop_mpi_op(op), MPI_COMM_WORLD, &request);
        MPI_Type_free(&type);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        expect_filled(&recv->x, (size_t)count, world_size * (world_size + 1) / 2);
        EXPECT_OK(redop_free(&op));
    }
}

TEST(a_freed_datatypes_handle_may_come_back_with_holes)
{
    redop_op *op = make_op(0);
    for (int round = 0; round < 8; round++) {
        MPI_Datatype type = make_type(0), spare = MPI_DATATYPE_NULL;
        record in = {1, 1, 1, 1, 1}, inout = {2, 2, 2, 2, 2};
        EXPECT_OK(redop_reduce_local(&in, &inout, 1, type, op));
        ck_assert(inout.x == 3 && inout.between == 2);
        MPI_Type_free(&type);
        /* make_type takes two handles, so both come to be known as having no holes. */
        for (int i = 0; i < 2; i++) {
            spare = type;
            MPI_Type_contiguous(5, MPI_INT, &type);
            MPI_Type_commit(&type);
            EXPECT_OK(redop_reduce_local(&in, &inout, 1, type, op));
        }
        ck_assert(inout.between == -1);
        MPI_Type_free(&type);
        MPI_Type_free(&spare);
    }
    EXPECT_OK(redop_free(&op));
}

static int add_first_int(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)type, (void)data;
    for (size_t at = 0; at < count * 2 * ROOM / sizeof(int); at += 2 * ROOM / sizeof(int))
        ((int *)inout)[at] += ((const int *)in)[at];
    return 0;
}

TEST(holes_that_are_not_mapped_are_not_read)
{
    char *map = mmap(NULL, 4 * ROOM, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(map != MAP_FAILED && mprotect(map + ROOM, ROOM, PROT_NONE) == 0);
    int *first = (int *)map, *second = (int *)(map + 2 * ROOM);
    first[0] = 1, first[1] = 2, second[0] = 3, second[1] = 4;
    MPI_Datatype type;
    MPI_Type_create_resized(MPI_INT, 0, 2 * ROOM, &type);
    MPI_Type_commit(&type);
    redop_op *op;
    EXPECT_OK(redop_create(add_first_int, NULL, NULL, 0, &op));
    EXPECT_OK(redop_reduce_local(first, first + 1, 2, type, op));
    ck_assert(first[0] == 1 && first[1] == 3 && second[0] == 3 && second[1] == 7);
    EXPECT_OK(redop_free(&op));
    MPI_Type_free(&type);
    munmap(map, 4 * ROOM);
}

TEST(a_pairs_last_padding_may_be_absent)
{
    struct located {
        double value;
        int index;
    };
    char *left = fenced(), *right = fenced();
    char *in = left + ROOM - 12, *inout = right + ROOM - 12;
    static const struct located low = {1, 5}, high = {2, 3};
    memcpy(in, &low, 12);
    memcpy(inout, &high, 12);
    redop_op *op;
    EXPECT_OK(redop_wrap(MPI_MINLOC, &op));
    EXPECT_OK(redop_reduce_local(in, inout, 1, MPI_DOUBLE_INT, op));
    ck_assert_mem_eq(inout, &low, 12);
    EXPECT_OK(redop_free(&op));
    munmap(left - ROOM, 3 * ROOM);
    munmap(right - ROOM, 3 * ROOM);
}

static int calls;

/* Adds the ints at the two ends of each element, by way of `in`. */
static void add_in_scratch(void *in, void *inout, int *count, MPI_Datatype *type)
{
    MPI_Aint lower_bound, extent, first, span;
    MPI_Type_get_extent(*type, &lower_bound, &extent);
    MPI_Type_get_true_extent(*type, &first, &span);
    for (int i = 0; i < 2 * *count; i++) {
        MPI_Aint at = i / 2 * extent + first + (i % 2 ? span - (MPI_Aint)sizeof(int) : 0);
        int *a = (int *)((intptr_t)in + at), *b = (int *)((intptr_t)inout + at);
        *b = *a += *b;
    }
    calls++;
}

TEST(a_wrapped_op_gets_the_whole_buffer_and_cannot_change_in)
{
    MPI_Op scratching;
    redop_op *op;
    MPI_Op_create(add_in_scratch, 1, &scratching);
    EXPECT_OK(redop_wrap(scratching, &op));
    MPI_Datatype type = make_type(0);
    char *left = fenced(), *right = fenced();
    for (size_t count = 1; count <= MOST; count = count * 3 - 1) {
        int *in = (int *)left, *inout = (int *)right;
        fill(in, count, 1);
        fill(inout, count, 2);
        calls = 0;
        EXPECT_OK(redop_reduce_local(in - 1, inout - 1, (MPI_Count)count, type, op));
        ck_assert_int_eq(calls, 1);
        expect_filled(in, count, 1);
        expect_filled(inout, count, 3);
    }
    MPI_Type_free(&type);
    munmap(left - ROOM, 3 * ROOM);
    munmap(right - ROOM, 3 * ROOM);

    const int constant[2] = {1, 2};
    int sums[2] = {10, 20};
    EXPECT_OK(redop_reduce_local(constant, sums, 1, MPI_2INT, op));
    ck_assert(*(const volatile int *)constant == 1 && sums[0] == 11 && sums[1] == 22);

    static int far[2] = {1, 10};
    int near[2] = {2, 20};
    MPI_Aint places[] = {0, (MPI_Aint)near - (MPI_Aint)far};
    MPI_Type_create_hindexed_block(2, 1, places, MPI_INT, &type);
    MPI_Type_commit(&type);
    EXPECT_OK(redop_reduce_local(far, far + 1, 1, type, op));
    const volatile int *seen = near;
    ck_assert(far[0] == 1 && far[1] == 11 && seen[0] == 2 && seen[1] == 22);
    MPI_Type_free(&type);
    EXPECT_OK(redop_free(&op));
    MPI_Op_free(&scratching);
}
