/* A program linked with the heap library gets shared blocks, and can tell in no other way. */
#include "probes.h"
#include "threaded.h"

#include <dlfcn.h>
#include <errno.h>
#include <malloc.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static char *early;

__attribute__((constructor)) static void before_main(void)
{
    early = memset(malloc(MIB), 3, MIB);
}

__attribute__((destructor)) static void after_finalize(void)
{
    early = realloc(early, 5 * MIB);
    if (!holds_only(early, MIB, 3))
        _exit(EXIT_FAILURE);
    free(early);
}

static void expect_shared(void *block, size_t bytes, size_t alignment)
{
    EXPECT(block && (uintptr_t)block % alignment == 0, "%p for alignment %zu", block, alignment);
    size_t usable = malloc_usable_size(block);
    EXPECT(usable >= bytes && rdp_place_of(memset(block, 1, usable), usable), "not shared");
    free(block);
}

TEST(every_form_shares_long_blocks_and_no_short_ones)
{
    EXPECT(rdp_place_of(early, MIB), "a block from before main is not shared");
    size_t bytes = 32 * KIB;
    expect_shared(malloc(bytes), bytes, 16);
    expect_shared(calloc(bytes / 8, 8), bytes, 16);
    expect_shared(realloc(NULL, bytes), bytes, 16);
    expect_shared(reallocarray(malloc(10), bytes / 8, 8), bytes, 16);
    expect_shared(valloc(bytes), bytes, 4 * KIB);
    for (size_t alignment = 8; alignment <= 2 * MIB; alignment *= 8) {
        void *block = NULL;
        EXPECT(posix_memalign(&block, alignment, bytes) == 0, "posix_memalign failed");
        expect_shared(aligned_alloc(alignment, bytes), bytes, alignment);
        expect_shared(memalign(alignment, bytes), bytes, alignment);
        expect_shared(block, bytes, alignment);
    }
    char *ordinary[] = {calloc(1, bytes - 1), memalign(4 * KIB, 100), memalign(8 * MIB, bytes)};
    EXPECT((uintptr_t)ordinary[2] % (8 * MIB) == 0, "misaligned");
    for (int i = 0; i < 3; i++) {
        EXPECT(!rdp_place_of(ordinary[i], 1) && malloc_usable_size(ordinary[i]) >= 100, "%d", i);
        free(ordinary[i]);
    }
}

TEST(failures_are_mallocs)
{
    /* Through pointers, so that no compiler or analyser knows what they do. */
    void *(*volatile resize)(void *, size_t, size_t) = reallocarray;
    void *(*volatile zeroed)(size_t, size_t) = calloc;
    char *block = memset(resize(NULL, 1, MIB), 4, MIB);
    for (size_t bytes = SIZE_MAX; bytes > SIZE_MAX >> 8; bytes /= 2) {
        errno = 0;
        EXPECT(!resize(NULL, 1, bytes) && errno == ENOMEM, "it allocated %zu bytes", bytes);
        EXPECT(!resize(block, 1, bytes) && !resize(block, bytes, bytes), "it resized");
        EXPECT(!zeroed(bytes / 2 + 1 + 32 * KIB, 512), "calloc overflowed");
    }
    void *aligned = NULL;
    EXPECT(posix_memalign(&aligned, 24, MIB) == EINVAL && !aligned, "a bad alignment passed");
    EXPECT(holds_only(block, MIB, 4), "a failure changed the block");
    errno = EDOM;
    EXPECT(!resize(block, 0, 0) && errno == EDOM && !rdp_place_of(block, 1), "it was not freed");
}

enum { SLOTS = 40, STEPS = 1200 };

static void *churn(void *first_seed)
{
    uint64_t seed = (uintptr_t)first_seed;
    char *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    bool right = true;
    for (int step = 0; step < STEPS && right; step++) {
        int i = (int)(harness_random(&seed) % SLOTS),
            mark = 1 + (int)(uintptr_t)first_seed * SLOTS + i;
        size_t bytes = 1 + harness_random(&seed) % (8 * KIB << harness_random(&seed) % 8);
        right = holds_only(blocks[i], sizes[i], mark);
        if (step % 3 == 0) {
            free(blocks[i]);
            blocks[i] = calloc(bytes, 1);
            right = right && holds_only(blocks[i], bytes, 0);
        } else {
            char *moved = realloc(blocks[i], bytes);
            blocks[i] = moved;
            right = right && holds_only(moved, bytes < sizes[i] ? bytes : sizes[i], mark);
        }
        memset(blocks[i], mark, sizes[i] = bytes);
        if (step % 400 == 0)
            malloc_trim(0);
    }
    for (int i = 0; i < SLOTS; i++)
        free(blocks[i]);
    return right ? NULL : "a block lost its contents, or was not zeroed";
}

TEST(threads_keep_their_contents_through_realloc_and_calloc)
{
    expect_no_fault_in_threads(churn);
}

TEST(blocks_that_grow_by_turns_seldom_move)
{
    char *blocks[2] = {NULL, NULL};
    int moves = 0;
    for (size_t step = 0; step < 4000; step++) {
        uintptr_t before = (uintptr_t)blocks[step % 2];
        char *grown = realloc(blocks[step % 2], 32 * KIB + step * KIB);
        blocks[step % 2] = grown;
        moves += (uintptr_t)grown != before;
    }
    EXPECT(moves < 60, "%d moves", moves);
    free(blocks[0]);
    free(blocks[1]);
}

TEST(untouched_blocks_take_no_memory)
{
    mallopt(M_PERTURB, 0); /* Meson turns it on, and glibc then writes to every block */
    malloc_trim(0);
    size_t held = shared_bytes_held(), resident = harness_resident_bytes();
    for (size_t bytes = 40 * MIB; bytes < 2000 * MIB; bytes *= 6) {
        for (int round = 0; round < 2; round++) {
            volatile char *block = calloc(bytes, 1);
            EXPECT(block && block[bytes - 1] == 0, "no zeroes in %zu bytes", bytes);
            EXPECT(!rdp_place_of((char *)block, bytes) == (bytes > 1024 * MIB), "past the limit");
            block[bytes - 1] = 1;
            EXPECT(shared_bytes_held() < held + 8 * MIB &&
                       harness_resident_bytes() < resident + 8 * MIB,
                   "%zu bytes took memory", bytes);
            free((char *)block);
        }
    }
}

TEST(discarded_pages_are_zeroes_and_go_back)
{
    EXPECT(dlsym(RTLD_DEFAULT, "madvise") == dlsym(dlopen("libc.so.6", RTLD_LAZY), "madvise"),
           "an MPI would put its hook in the heap library's madvise");
    char *block = memset(valloc(4 * MIB), 1, 4 * MIB);
    size_t held = shared_bytes_held();
    EXPECT(madvise(block + MIB, 2 * MIB, MADV_DONTNEED) == 0, "MADV_DONTNEED failed");
    EXPECT(shared_bytes_held() <= held - 2 * MIB, "the pages were kept");
    EXPECT(holds_only(block, MIB, 1) && holds_only(block + MIB, 2 * MIB, 0) &&
               holds_only(block + 3 * MIB, MIB, 1),
           "wrong contents");
    EXPECT(madvise(block, MIB, MADV_FREE) == 0, "MADV_FREE failed");
    EXPECT(mlock(block + 3 * MIB, 1) == 0, "mlock failed");
    free(block);
    malloc_trim(0);
    block = calloc(4, MIB);
    EXPECT(holds_only(block, 4 * MIB, 0), "a locked page kept its contents");
    free(block);
}

#if __GLIBC_PREREQ(2, 34)
TEST(the_totals_count_shared_blocks)
{
    size_t before = mallinfo2().hblkhd;
    char *volatile block = malloc(8 * MIB);
    EXPECT(mallinfo2().hblkhd == before + 8 * MIB, "it is not counted");
    free(block);
    EXPECT(mallinfo2().hblkhd == before, "it is still counted");
}
#endif
