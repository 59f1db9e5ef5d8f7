/* What libredop-heap.so costs a program's own work, and how long a warm redop_alloc takes. Run it
 * with the library preloaded: in turns, it times malloc's blocks and glibc's own. */
#include <redop.h>

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)

enum { ROUNDS = 15, PAGE = 4096 };

extern void *__libc_malloc(size_t bytes);
extern void __libc_free(void *block);

typedef struct allocator {
    void *(*allocate)(size_t);
    void (*release)(void *);
} allocator;

typedef struct workload {
    const char *name;
    double (*seconds)(const allocator *heap, const struct workload *work);
    size_t bytes;
    int wants_huge_pages; /* as NumPy does, and as every program gets where they are always on */
} workload;

static volatile double sink;

static double *allocate(const allocator *heap, const workload *work)
{
    char *block = heap->allocate(work->bytes);
    if (!block) {
        fprintf(stderr, "heap-bench: no memory for %zu bytes\n", work->bytes);
        exit(EXIT_FAILURE);
    }
    if (work->wants_huge_pages)
        madvise(block + -(uintptr_t)block % PAGE, work->bytes - PAGE, MADV_HUGEPAGE);
    return (double *)block;
}

static double *allocate_filled(const allocator *heap, const workload *work)
{
    double *values = allocate(heap, work);
    for (size_t i = 0; i < work->bytes / sizeof *values; i++)
        values[i] = 1;
    return values;
}

/* Five points. */
static double stencil(const allocator *heap, const workload *work)
{
    enum { WIDTH = 1000 };
    double *grids[] = {allocate_filled(heap, work), allocate_filled(heap, work)};
    size_t count = work->bytes / sizeof(double), sweeps = 256 * MIB / work->bytes;
    double start = MPI_Wtime();
    for (size_t sweep = 0; sweep < sweeps; sweep++) {
        const double *from = grids[sweep % 2];
        double *to = grids[1 - sweep % 2];
        for (size_t i = WIDTH; i < count - WIDTH; i++)
            to[i] = (from[i - WIDTH] + from[i - 1] + from[i] + from[i + 1] + from[i + WIDTH]) * 0.2;
    }
    double seconds = MPI_Wtime() - start;
    sink = grids[0][count / 2];
    heap->release(grids[0]);
    heap->release(grids[1]);
    return seconds / (double)(sweeps * count);
}

static double random_access(const allocator *heap, const workload *work)
{
    enum { UPDATES = 1 << 22 };
    double *table = allocate_filled(heap, work);
    uint64_t state = 1, count = work->bytes / sizeof *table;
    double start = MPI_Wtime();
    for (int i = 0; i < UPDATES; i++) {
        state = state * UINT64_C(6364136223846793005) + 1;
        table[(state >> 32) * count >> 32] += 1;
    }
    double seconds = MPI_Wtime() - start;
    sink = table[0];
    heap->release(table);
    return seconds / UPDATES;
}

static double loop(const allocator *heap, const workload *work, size_t cycles, int fill)
{
    double start = MPI_Wtime();
    for (size_t i = 0; i < cycles; i++)
        heap->release(fill ? allocate_filled(heap, work) : allocate(heap, work));
    return (MPI_Wtime() - start) / (double)cycles;
}

static double bare_loop(const allocator *heap, const workload *work)
{
    return loop(heap, work, 100000, 0);
}

static double filling_loop(const allocator *heap, const workload *work)
{
    return loop(heap, work, 128 * MIB / work->bytes, 1);
}

static int compare(const void *left, const void *right)
{
    double a = *(const double *)left, b = *(const double *)right;
    return (a > b) - (a < b);
}

static double median_ns(double seconds[ROUNDS])
{
    qsort(seconds, ROUNDS, sizeof *seconds, compare);
    return seconds[ROUNDS / 2] * 1e9;
}

static void report(const workload *work)
{
    const allocator heaps[] = {{__libc_malloc, __libc_free}, {malloc, free}};
    double seconds[2][ROUNDS];
    for (int round = 0; round < ROUNDS; round++)
        for (int i = 0; i < 2; i++)
            seconds[i][round] = work->seconds(&heaps[i], work);
    double plain = median_ns(seconds[0]), shared = median_ns(seconds[1]);
    printf("%-32s %10zu %12.2f %12.2f %6.2f\n", work->name, work->bytes, plain, shared,
           shared / plain);
    fflush(stdout);
}

static void *from_redop(size_t bytes)
{
    void *block;
    return redop_alloc(bytes, MPI_COMM_SELF, &block) ? NULL : block;
}

static void to_redop(void *block)
{
    redop_dealloc(block);
}

int main(int argc, char **argv)
{
    static const workload workloads[] = {
        {"stencil, a point", stencil, MIB, 0},
        {"stencil, a point", stencil, 64 * MIB, 0},
        {"stencil, huge pages", stencil, 64 * MIB, 1},
        {"random access", random_access, 256 * MIB, 0},
        {"random access, huge pages", random_access, 256 * MIB, 1},
        {"malloc, free", bare_loop, 64, 0},
        {"malloc, free", bare_loop, MIB, 0},
        {"malloc, fill, free", filling_loop, 64 * KIB, 0},
        {"malloc, fill, free", filling_loop, 8 * MIB, 0},
        {"malloc, fill, free", filling_loop, 64 * MIB, 0},
        {"malloc, fill, free", filling_loop, 128 * MIB, 0},
    };
    MPI_Init(&argc, &argv);
    printf("%-32s %10s %12s %12s %6s\n", "", "bytes", "glibc, ns", "malloc, ns", "ratio");
    for (size_t i = 0; i < sizeof workloads / sizeof *workloads; i++)
        report(&workloads[i]);
    for (size_t bytes = 64; bytes <= 64 * MIB; bytes *= 32) {
        double seconds[ROUNDS];
        for (int round = 0; round < ROUNDS; round++)
            seconds[round] =
                bare_loop(&(allocator){from_redop, to_redop}, &(workload){.bytes = bytes});
        printf("%-32s %10zu %25.2f\n", "redop_alloc, redop_dealloc", bytes, median_ns(seconds));
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
