/* What ops cost, and what happens when resources run out. This program stands between redop and the
 * allocator, libffi and MPI's handle table, to count calls and to refuse them. */
#include "tracked.h"

#include <dlfcn.h>
#include <pthread.h>
#include <redop/kernel.h>
#include <string.h>

void *__libc_malloc(size_t bytes);
void *__libc_calloc(size_t count, size_t bytes);
void *__libc_memalign(size_t alignment, size_t bytes);
void __libc_free(void *block);

static _Thread_local struct {
    bool watching, libffi_refuses;
    long allocations, refuse_at, blocks, locks, looks;
} seen;

static bool from_redop(void *caller)
{
    Dl_info info;
    return seen.watching && dladdr(caller, &info) && strstr(info.dli_fname, "libredop");
}

static bool refuse(void *caller)
{
    if (!from_redop(caller))
        return false;
    bool refused = ++seen.allocations == seen.refuse_at;
    seen.blocks += !refused;
    return refused;
}

void *malloc(size_t bytes)
{
    return refuse(__builtin_return_address(0)) ? NULL : __libc_malloc(bytes);
}

void *calloc(size_t count, size_t bytes)
{
    return refuse(__builtin_return_address(0)) ? NULL : __libc_calloc(count, bytes);
}

void *aligned_alloc(size_t alignment, size_t bytes)
{
    return refuse(__builtin_return_address(0)) ? NULL : __libc_memalign(alignment, bytes);
}

void free(void *block)
{
    seen.blocks -= block && from_redop(__builtin_return_address(0));
    __libc_free(block);
}

#define FIND_NEXT(function)                                                                        \
    static __typeof__(function) *next;                                                             \
    if (!next)                                                                                     \
    next = (__typeof__(function) *)dlsym(RTLD_NEXT, #function)

int pthread_mutex_lock(pthread_mutex_t *mutex)
{
    FIND_NEXT(pthread_mutex_lock);
    seen.locks += from_redop(__builtin_return_address(0));
    return next(mutex);
}

void *ffi_closure_alloc(size_t bytes, void **code)
{
    FIND_NEXT(ffi_closure_alloc);
    return seen.libffi_refuses ? NULL : next(bytes, code);
}

/* How redop looks for dead ops. */
#ifdef OPEN_MPI
MPI_Op PMPI_Op_f2c(MPI_Fint index)
{
    FIND_NEXT(PMPI_Op_f2c);
    seen.looks++;
    return next(index);
}
#else
int PMPI_Op_create(MPI_User_function *function, int commutes, MPI_Op *op)
{
    FIND_NEXT(PMPI_Op_create);
    seen.looks++;
    return next(function, commutes, op);
}
#endif

REDOP_KERNEL(
    pair, typedef struct { int low, high; } pair_elem; typedef void pair_state;
    static inline pair_elem pair_combine(pair_elem a, pair_elem b, const pair_state *s) {
        pair_elem c = {a.low, b.high};
        return c;
    })

TEST(thunks_take_over_when_libffi_cannot_allocate)
{
    enum { THUNKS = 1024 };
    static tracked ops[THUNKS], extra;
    const char *name;
    seen.libffi_refuses = true;
    EXPECT_OK(redop_get_trampoline(&name));
    ck_assert_str_eq(name, "static");
    setenv("REDOP_TRAMPOLINE", "libffi", 1);
    EXPECT_ERROR(tracked_create(&extra, 0), REDOP_ERR_NO_MEMORY, "libffi cannot allocate");
    unsetenv("REDOP_TRAMPOLINE");
    for (int i = 0; i < THUNKS; i++)
        EXPECT_OK(tracked_create(&ops[i], i));
    EXPECT_ERROR(tracked_create(&extra, 0), REDOP_ERR_LIMIT, "libffi cannot allocate");
    seen.libffi_refuses = false;
    EXPECT_OK(tracked_create(&extra, 0));
    EXPECT_OK(redop_free(&extra.op));
    for (int i = 0; i < THUNKS; i++) {
        EXPECT(tracked_works(&ops[i]), "thunk %d reached other data", i);
        EXPECT_OK(redop_free(&ops[i].op));
    }
}

TEST(each_allocation_may_fail_without_a_leak)
{
    for (int kernel = 0; kernel < 2; kernel++) {
        tracked t = {0};
        int refusals = 0;
        while (!t.op) {
            seen.allocations = seen.blocks = 0;
            seen.refuse_at = refusals + 1;
            seen.watching = true;
            int status =
                kernel ? redop_create_kernel(&pair, NULL, 0, &t.op) : tracked_create(&t, 0);
            seen.watching = false;
            if (status) {
                EXPECT_ERROR(status, REDOP_ERR_NO_MEMORY, "no memory");
                ck_assert(!t.op && t.frees == 0 && seen.blocks == 0);
                refusals++;
            }
        }
        seen.refuse_at = 0;
        ck_assert_int_gt(refusals, kernel);
        EXPECT_OK(redop_free(&t.op));
    }
}

TEST(a_call_takes_no_lock_and_allocates_nothing)
{
    for (int kind = 0; kind < 2; kind++) {
        setenv("REDOP_TRAMPOLINE", kind ? "static" : "libffi", 1);
        tracked t;
        redop_op *op;
        seen.watching = true;
        EXPECT_OK(tracked_create(&t, 4));
        EXPECT_OK(redop_create_kernel(&pair, NULL, 0, &op));
        ck_assert(seen.locks > 0 && seen.allocations > 0);
        seen.locks = seen.allocations = 0;
        pair_elem in = {1, 2}, inout = {3, 4};
        MPI_Reduce_local(&in, &inout, 1, redop_mpi_type(op), redop_mpi_op(op));
        MPI_Reduce_local(&in, &inout, 1, MPI_2INT, redop_mpi_op(op));
        ck_assert(tracked_works(&t) && inout.low == 1 && inout.high == 4);
        ck_assert(seen.locks == 0 && seen.allocations == 0);
        seen.watching = false;
        EXPECT_OK(redop_free(&op));
        EXPECT_OK(redop_free(&t.op));
    }
    unsetenv("REDOP_TRAMPOLINE");
}

/* Linear time is shown by counting: a bounded number of looks for each op. A leak of two bytes in
 * each cycle would break the bound on memory. */
enum { CYCLES = 1000000, WARM_UP = 100000, LOOKS_PER_OP = 24, MEMORY_SLACK = 1 << 20 };

static void expect_flat_and_linear(size_t resident_before)
{
    size_t resident = harness_resident_bytes();
    EXPECT(resident <= resident_before + MEMORY_SLACK, "memory grew from %zu to %zu bytes",
           resident_before, resident);
    EXPECT(seen.looks >= CYCLES / 2 && seen.looks <= (long)LOOKS_PER_OP * CYCLES, "%ld looks",
           seen.looks);
}

static void cycle_idle_ops(void)
{
    size_t resident = 0;
    seen.looks = 0;
    for (int i = 0; i < CYCLES; i++) {
        tracked t;
        EXPECT_OK(tracked_create(&t, i));
        EXPECT(tracked_works(&t), "op %d reached other data", i);
        EXPECT_OK(redop_free(&t.op));
        EXPECT(t.frees == 1, "op %d was released %d times", i, t.frees);
        if (i == WARM_UP)
            resident = harness_resident_bytes();
    }
    expect_flat_and_linear(resident);
}

enum { BATCH = 40, RING = 250 * BATCH };

/* The peer only supplies operands, each batch once the root has freed that batch's ops. */
static void feed_pending_ops(void)
{
    static tracked t;
    EXPECT_OK(tracked_create(&t, 0));
    for (int i = 0; i < CYCLES; i++) {
        MPI_Request request;
        if (i % BATCH == 0)
            hold_peer_back();
        MPI_Ireduce(&i, NULL, 1, MPI_INT, redop_mpi_op(t.op), 0, MPI_COMM_WORLD, &request);
        MPI_Wait(&request, MPI_STATUS_IGNORE);
    }
    EXPECT_OK(redop_free(&t.op));
}

static void cycle_pending_ops(void)
{
    static tracked ops[RING];
    MPI_Request requests[BATCH];
    int one = 1, results[BATCH];
    size_t resident = 0;
    seen.looks = 0;
    for (int done = 0; done < CYCLES; done += BATCH) {
        for (int i = 0; i < BATCH; i++) {
            tracked *t = &ops[(done + i) % RING];
            EXPECT(done < RING || t->frees == 1, "op %d was released %d times", t->bias, t->frees);
            EXPECT_OK(tracked_create(t, done + i));
            MPI_Ireduce(&one, &results[i], 1, MPI_INT, redop_mpi_op(t->op), 0, MPI_COMM_WORLD,
                        &requests[i]);
            EXPECT_OK(redop_free(&t->op));
            EXPECT(t->frees == 0, "op %d was released while held", t->bias);
        }
        let_peer_start();
        for (int i = 0; i < BATCH; i++) {
            MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
            EXPECT(results[i] == 1 + 2 * (done + i), "reduction %d is wrong", done + i);
        }
        if (done == WARM_UP)
            resident = harness_resident_bytes();
    }
    expect_flat_and_linear(resident);
}

/* A reduction can be kept pending only where there is a peer. */
TEST(a_million_cycles)
{
    if (world_size == 1)
        cycle_idle_ops();
    else if (world_rank == 0)
        cycle_pending_ops();
    else
        feed_pending_ops();
}
