/* A closure in every MPI reduction: products of 2x2 matrices modulo a prime that the op holds. */
#include "harness.h"
#include "persistent.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum { CANARY = 0xa5, MARGIN = 64, MAX_RANKS = 16 };

typedef struct {
    uint32_t at[4];
} matrix;

typedef struct {
    MPI_Aint offsets[4], lower_bound, extent;
} layout;

typedef struct {
    uint32_t prime;
    layout layout;
    MPI_Datatype type;
    redop_op *op;
} field;

typedef enum { REDUCE, ALLREDUCE, SCATTER, SCATTER_BLOCK, SCAN, EXSCAN, KINDS } kind;
typedef enum { BLOCKING, NONBLOCKING, RESTARTED, FORMS } form;

typedef struct {
    kind kind;
    form form;
    int count, root;
    bool in_place;
} job;

static matrix product(matrix a, matrix b, uint32_t prime)
{
    matrix c;
    for (int i = 0; i < 4; i++)
        c.at[i] = ((uint64_t)a.at[i & 2] * b.at[i & 1] +
                   (uint64_t)a.at[(i & 2) + 1] * b.at[(i & 1) + 2]) %
                  prime;
    return c;
}

static matrix load(const layout *layout, const char *base, size_t i)
{
    matrix m;
    for (int j = 0; j < 4; j++)
        memcpy(&m.at[j], base + i * layout->extent + layout->offsets[j], sizeof m.at[j]);
    return m;
}

static void store(const layout *layout, char *base, size_t i, matrix m)
{
    for (int j = 0; j < 4; j++)
        memcpy(base + i * layout->extent + layout->offsets[j], &m.at[j], sizeof m.at[j]);
}

static int multiply(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    const field *f = data;
    if (type != f->type || count == 0)
        return redop_fail(REDOP_ERR_OP, "called with another datatype, or with no elements");
    for (size_t i = 0; i < count; i++)
        store(&f->layout, inout, i,
              product(load(&f->layout, in, i), load(&f->layout, inout, i), f->prime));
    return 0;
}

static matrix input(const field *f, int rank, int i, int round)
{
    uint64_t seed = (uint64_t)rank << 40 | (uint64_t)round << 32 | (uint64_t)i;
    matrix m;
    for (int j = 0; j < 4; j++)
        m.at[j] = harness_random(&seed) % f->prime;
    return m;
}

static void open_field(field *f, uint32_t prime, layout layout, const char *trampoline)
{
    *f = (field){.prime = prime, .layout = layout};
    MPI_Datatype entries;
    MPI_Type_create_hindexed_block(4, 1, layout.offsets, MPI_UINT32_T, &entries);
    MPI_Type_create_resized(entries, layout.lower_bound, layout.extent, &f->type);
    MPI_Type_commit(&f->type);
    MPI_Type_free(&entries);
    setenv("REDOP_TRAMPOLINE", trampoline, 1);
    EXPECT_OK(redop_create(multiply, f, NULL, 0, &f->op));
}

static void close_field(field *f)
{
    EXPECT_OK(redop_free(&f->op));
    MPI_Type_free(&f->type);
}

#define CALL(blocking, nonblocking, ...)                                                           \
    (j.form == BLOCKING ? MPI_##blocking(__VA_ARGS__, MPI_COMM_WORLD)                              \
     : j.form == NONBLOCKING                                                                       \
         ? MPI_##nonblocking(__VA_ARGS__, MPI_COMM_WORLD, &request)                                \
         : PERSISTENT(blocking)(__VA_ARGS__, MPI_COMM_WORLD, MPI_INFO_NULL, &request))

static MPI_Request post(const field *f, job j, const void *send, void *recv, const int *shares)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Op op = redop_mpi_op(f->op);
    if (j.kind == REDUCE)
        CALL(Reduce, Ireduce, send, recv, j.count, f->type, op, j.root);
    else if (j.kind == ALLREDUCE)
        CALL(Allreduce, Iallreduce, send, recv, j.count, f->type, op);
    else if (j.kind == SCATTER)
        CALL(Reduce_scatter, Ireduce_scatter, send, recv, shares, f->type, op);
    else if (j.kind == SCATTER_BLOCK)
        CALL(Reduce_scatter_block, Ireduce_scatter_block, send, recv, j.count, f->type, op);
    else if (j.kind == SCAN)
        CALL(Scan, Iscan, send, recv, j.count, f->type, op);
    else
        CALL(Exscan, Iexscan, send, recv, j.count, f->type, op);
    return request;
}

static void check(const field *f, job j)
{
    bool scatters = j.kind == SCATTER || j.kind == SCATTER_BLOCK;
    bool power_of_two = (world_size & (world_size - 1)) == 0;
    if (j.form == RESTARTED && f->layout.extent != sizeof(matrix) &&
        (j.kind == SCATTER_BLOCK ? power_of_two : scatters && world_size == 1) && mpi_is_intels())
        SKIP("Intel MPI's persistent scatters fail on a datatype with gaps; all else has run");
    int shares[MAX_RANKS], total = scatters ? 0 : j.count, first = 0;
    for (int rank = 0; scatters && rank < world_size; rank++) {
        shares[rank] = j.kind == SCATTER && rank == 1 ? 0 : j.count;
        first += rank < world_rank ? shares[rank] : 0;
        total += shares[rank];
    }
    int factors = j.kind == SCAN ? world_rank + 1 : j.kind == EXSCAN ? world_rank : world_size;
    bool receives = factors > 0 && (j.kind != REDUCE || world_rank == j.root);
    int results = !receives ? 0 : scatters ? shares[world_rank] : j.count;
    bool in_place = j.in_place && receives;

    size_t bytes = total * f->layout.extent + 2 * MARGIN;
    char *send = malloc(3 * bytes), *recv = send + bytes, *expected = recv + bytes;
    MPI_Request request = MPI_REQUEST_NULL;
    for (int round = 0; round < (j.form == RESTARTED ? 2 : 1); round++) {
        memset(send, ~CANARY, bytes);
        memset(recv, CANARY, bytes);
        for (int i = 0; i < total; i++)
            store(&f->layout, (in_place ? recv : send) + MARGIN, i, input(f, world_rank, i, round));
        memcpy(expected, recv, bytes);
        for (int i = 0; i < results; i++) {
            matrix m = input(f, 0, first + i, round);
            for (int rank = 1; rank < factors; rank++)
                m = product(m, input(f, rank, first + i, round), f->prime);
            store(&f->layout, expected + MARGIN, i, m);
        }

        if (round == 0)
            request = post(f, j, in_place ? MPI_IN_PLACE : send + MARGIN, recv + MARGIN, shares);
        if (j.form == RESTARTED)
            MPI_Start(&request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        EXPECT(!receives || memcmp(recv, expected, bytes) == 0,
               "kind %d, form %d, count %d, root %d, in place %d, round %d: wrong bytes", j.kind,
               j.form, j.count, j.root, j.in_place, round);
    }
    if (j.form == RESTARTED)
        MPI_Request_free(&request);
    free(send);
}

/* Two ops live side by side, with one function, different primes and different trampolines. */
static void check_every_reduction(layout layout)
{
    EXPECT(world_size <= MAX_RANKS, "too many ranks");
    field small, large;
    open_field(&small, 65521, layout, "static");
    open_field(&large, 2147483647, layout, "libffi");
    for (form form = 0; form < FORMS; form++) {
        for (kind kind = 0; kind < KINDS; kind++) {
            for (int root = 0; root < (kind == REDUCE ? world_size : 1); root++) {
                check(&small, (job){kind, form, 1, root, false});
                check(&large, (job){kind, form, 301, root, false});
                if (kind == ALLREDUCE || kind == SCAN || (kind == REDUCE && root == 0))
                    check(&small, (job){kind, form, 5, root, true});
            }
        }
    }
    check(&large, (job){ALLREDUCE, BLOCKING, 0, 0, false});

    char in[3 * MARGIN], inout[3 * MARGIN], expected[3 * MARGIN];
    memset(in, ~CANARY, sizeof in);
    memset(inout, CANARY, sizeof inout);
    memset(expected, CANARY, sizeof expected);
    for (int i = 0; i < 2; i++) {
        matrix a = input(&large, 0, i, 0), b = input(&large, 1, i, 0);
        store(&layout, in + MARGIN, i, a);
        store(&layout, inout + MARGIN, i, b);
        store(&layout, expected + MARGIN, i, product(a, b, large.prime));
    }
    MPI_Reduce_local(in + MARGIN, inout + MARGIN, 2, large.type, redop_mpi_op(large.op));
    EXPECT(memcmp(inout, expected, sizeof inout) == 0, "MPI_Reduce_local gave wrong bytes");
    close_field(&small);
    close_field(&large);
}

TEST(dense_matrices)
{
    check_every_reduction((layout){{0, 4, 8, 12}, 0, 16});
}

TEST(holes_and_a_positive_lower_bound)
{
    check_every_reduction((layout){{8, 16, 20, 32}, 8, 40});
}

TEST(holes_and_a_negative_lower_bound)
{
    check_every_reduction((layout){{-12, -4, 0, 12}, -12, 32});
}
