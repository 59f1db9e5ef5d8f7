#include "reduce.h"
#include "device.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>
#ifdef __x86_64__
#include <xmmintrin.h>
#endif

void *allocate(size_t count, size_t size)
{
    void *memory = calloc(count * size + 1, 1);
    if (!memory)
        abort();
    return memory;
}

void move_to_device(redop_op *op)
{
    EXPECT_OK(redop_set_device(op, device_kind(), device_index()));
}

double awkward_number(uint64_t *seed)
{
    static const double awkward[] = {0.0, -0.0, INFINITY, -INFINITY, NAN,     -NAN,
                                     1,   -1,   0x1p-149, -0x1p-149, 0x1p127, -0x1p127};
    uint64_t choice = harness_random(seed) % 32;
    if (choice < sizeof awkward / sizeof *awkward)
        return awkward[choice];
    return (double)(harness_random(seed) % 41) / 4 - 5;
}

double draw_double(unsigned lowest, unsigned span, uint64_t *seed)
{
    uint64_t exponent = lowest + harness_random(seed) % span;
    return double_of((harness_random(seed) & UINT64_C(0x800fffffffffffff)) | exponent << 52);
}

static unsigned current_mode(void)
{
#ifdef __x86_64__
    return _mm_getcsr();
#else
    return (unsigned)fegetround();
#endif
}

static unsigned entered_mode;

void enter_odd_mode(unsigned choice)
{
    const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    fesetround(modes[choice % 4]);
    feclearexcept(FE_ALL_EXCEPT);
#ifdef __x86_64__
    enum { FLUSH_TO_ZERO = 0x8040 };
    feenableexcept(FE_ALL_EXCEPT);
    _mm_setcsr(_mm_getcsr() | FLUSH_TO_ZERO);
#endif
    entered_mode = current_mode();
}

void leave_odd_mode(void)
{
    bool kept = current_mode() == entered_mode && !fetestexcept(FE_ALL_EXCEPT);
    fesetenv(FE_DFL_ENV);
    EXPECT(kept, "the floating-point environment changed");
}

bool is_below(double a, double b)
{
    return a < b || (a == b && signbit(a) && !signbit(b));
}

static size_t extent_of(const redop_op *op)
{
    MPI_Aint lower_bound, extent;
    MPI_Type_get_extent(redop_mpi_type(op), &lower_bound, &extent);
    return (size_t)extent;
}

void reduce_every_way(redop_op *op, const void *parts, size_t count, verify_fn *verify, void *data)
{
    move_to_device(op);
    MPI_Datatype type = redop_mpi_type(op);
    MPI_Op mpi_op = redop_mpi_op(op);
    size_t bytes = count * extent_of(op);
    const char *first = (const char *)parts + 2 * (size_t)world_rank * bytes;
    char *mine = allocate(bytes, 1), *result = allocate(bytes, 1);
    memcpy(mine, first + bytes, bytes);
    EXPECT_OK(redop_reduce_local(first, mine, (MPI_Count)count, type, op));

    static const char *const ways[] = {"MPI_Allreduce",    "MPI_Iallreduce", "redop_allreduce",
                                       "redop_iallreduce", "MPI_Reduce",     "redop_reduce"};
    int root = world_size / 2, n = (int)count;
    for (int way = 0; way < 6; way++) {
        memset(result, UNTOUCHED, bytes);
        MPI_Request request = MPI_REQUEST_NULL;
        redop_request *own_request = NULL;
        if (way == 0)
            MPI_Allreduce(mine, result, n, type, mpi_op, MPI_COMM_WORLD);
        else if (way == 1)
            MPI_Iallreduce(mine, result, n, type, mpi_op, MPI_COMM_WORLD, &request);
        else if (way == 2)
            EXPECT_OK(redop_allreduce(mine, result, n, type, op, MPI_COMM_WORLD));
        else if (way == 3)
            EXPECT_OK(redop_iallreduce(mine, result, n, type, op, MPI_COMM_WORLD, &own_request));
        else if (way == 4)
            MPI_Reduce(mine, result, n, type, mpi_op, root, MPI_COMM_WORLD);
        else
            EXPECT_OK(redop_reduce(mine, result, n, type, op, root, MPI_COMM_WORLD));
        MPI_Wait(&request, MPI_STATUS_IGNORE);
        if (own_request)
            EXPECT_OK(redop_wait(&own_request));
        if (way < 4 || world_rank == root)
            verify(result, ways[way], data);
    }
    free(result);
    free(mine);
}

struct expectation {
    const unsigned char *bytes;
    size_t count, extent;
};

static void verify_bytes(const void *result, const char *how, void *data)
{
    const struct expectation *expected = data;
    const unsigned char *got = result;
    for (size_t i = 0; i < expected->count * expected->extent; i++)
        EXPECT(got[i] == expected->bytes[i], "%s: byte %zu of element %zu of %zu is %02x, not %02x",
               how, i % expected->extent, i / expected->extent, expected->count, got[i],
               expected->bytes[i]);
}

void expect_every_way(redop_op *op, const void *parts, size_t count, const void *expected)
{
    reduce_every_way(op, parts, count, verify_bytes,
                     &(struct expectation){expected, count, extent_of(op)});
}
