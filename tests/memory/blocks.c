/* redop_alloc on one rank. Its blocks come from libredop's copy of the memory code, and are looked
 * up by this program's own. */
#include "probes.h"
#include "threaded.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>

static int mapping_count(void)
{
    int lines = 0;
    FILE *file = fopen("/proc/self/maps", "r");
    for (int c; (c = getc(file)) != EOF;)
        lines += c == '\n';
    fclose(file);
    return lines;
}

static int descriptor_count(void)
{
    int entries = 0;
    DIR *folder = opendir("/proc/self/fd");
    while (readdir(folder))
        entries++;
    closedir(folder);
    return entries;
}

TEST(a_place_covers_one_block_only)
{
    char *block = allocate_filled(64 * KIB, 0), *other = allocate_filled(64 * KIB, 0);
    char ordinary[8];
    rdp_place place = rdp_place_of(block, 64 * KIB);
    EXPECT(place && place != rdp_place_of(other, 64 * KIB), "the blocks have no places");
    EXPECT(rdp_place_of(block + 50000, 64 * KIB - 50000) == place + 50000, "places do not add");
    EXPECT(!rdp_place_of(block, 64 * KIB + 1) && !rdp_place_of(block + 1, SIZE_MAX),
           "past its end");
    EXPECT(!rdp_place_of(ordinary, sizeof ordinary) && !rdp_place_of(NULL, 0), "ordinary memory");
    EXPECT_OK(redop_dealloc(block));
    EXPECT(!rdp_place_of(block, 1), "a freed block has a place");
    EXPECT_OK(redop_dealloc(other));
}

TEST(bad_arguments_are_refused)
{
    char *block = NULL, *own = rdp_shared_allocate(8 * KIB);
    EXPECT_ERROR(redop_alloc(8, MPI_COMM_NULL, &block), REDOP_ERR_ARG, "MPI_COMM_NULL");
    EXPECT_ERROR(redop_alloc(8, MPI_COMM_SELF, NULL), REDOP_ERR_ARG, "baseptr");
    EXPECT_ERROR(redop_alloc(SIZE_MAX, MPI_COMM_SELF, &block), REDOP_ERR_NO_MEMORY, "no memory");
    EXPECT(!block, "a failure wrote the result");
    EXPECT_ERROR(redop_dealloc(own), REDOP_ERR_ARG, "not from redop_alloc");
    rdp_shared_release(own);
    for (size_t bytes = 8; bytes < MIB; bytes *= 4096) {
        block = allocate_filled(bytes, 0);
        EXPECT_ERROR(redop_dealloc(block + 4), REDOP_ERR_ARG, "not from redop_alloc");
        EXPECT_OK(redop_dealloc(block));
        EXPECT_ERROR(redop_dealloc(block), REDOP_ERR_ARG, "already freed");
    }
}

TEST(the_setting_gives_ordinary_memory)
{
    char *block;
    rdp_owner own;
    setenv("REDOP_SHARED_MEMORY", "0", 1);
    block = allocate_filled(MIB, 1);
    rdp_shared_describe(&own);
    EXPECT(!rdp_place_of(block, MIB) && !own.domain && own.token, "it still shares");
    EXPECT_OK(redop_dealloc(block));
    setenv("REDOP_SHARED_MEMORY", "maybe", 1);
    EXPECT_ERROR(redop_alloc(MIB, MPI_COMM_SELF, &block), REDOP_ERR_SETTING, "REDOP_SHARED_MEMORY");
    unsetenv("REDOP_SHARED_MEMORY");
}

enum { SLOTS = 60 };

static void *churn(void *first_seed)
{
    uint64_t seed = (uintptr_t)first_seed;
    char *blocks[SLOTS] = {0};
    size_t sizes[SLOTS] = {0};
    bool right = true;
    for (int step = 0; step < 1500 + SLOTS && right; step++) {
        int i = step < 1500 ? (int)(harness_random(&seed) % SLOTS) : step - 1500;
        int mark = (int)(uintptr_t)first_seed * SLOTS + i;
        right = holds_only(blocks[i], sizes[i], mark) && !redop_dealloc(blocks[i]);
        sizes[i] = harness_random(&seed) % (KIB << harness_random(&seed) % 11);
        if (right && step < 1500) {
            right = !redop_alloc(sizes[i], MPI_COMM_SELF, &blocks[i]) &&
                    (uintptr_t)memset(blocks[i], mark, sizes[i]) % 64 == 0 &&
                    (sizes[i] < 2 * KIB || rdp_place_of(blocks[i], sizes[i]));
        }
    }
    return right ? NULL : "a block was refused, misplaced or overwritten";
}

TEST(threads_get_blocks_that_never_overlap)
{
    expect_no_fault_in_threads(churn);
}

TEST(many_blocks_take_few_mappings_and_their_space_is_used_again)
{
    enum { COUNT = 100000 };
    static char *blocks[COUNT];
    int mappings = mapping_count(), descriptors = descriptor_count();
    for (int i = 0; i < COUNT; i++) {
        blocks[i] = allocate_filled(8 * KIB, -1);
        EXPECT(rdp_place_of(blocks[i], 8 * KIB), "block %d is not shared", i);
    }
    EXPECT(mapping_count() < mappings + 50, "%d new mappings", mapping_count() - mappings);
    EXPECT(descriptor_count() <= descriptors + 1, "it takes descriptors");
    for (int first = 0; first < 2; first++)
        for (int i = first; i < COUNT; i += 2)
            EXPECT_OK(redop_dealloc(blocks[i]));
    size_t space = address_space_bytes();
    char *whole = allocate_filled(200 * MIB, -1);
    EXPECT(address_space_bytes() < space + 100 * MIB, "freed neighbours were not joined");
    EXPECT_OK(redop_dealloc(whole));
}

TEST(freed_memory_is_kept_only_up_to_the_bound)
{
    char *blocks[9];
    for (int i = 0; i < 9; i++)
        blocks[i] = allocate_filled(10 * MIB, 1);
    EXPECT(shared_bytes_held() >= 90 * MIB, "the probe misses the blocks");
    for (int i = 0; i < 9; i++)
        EXPECT_OK(redop_dealloc(blocks[i]));
    size_t held = shared_bytes_held();
    EXPECT(held <= 64 * MIB + 64 * KIB, "it keeps %zu bytes", held);
    char *again = allocate_filled(10 * MIB, 2);
    EXPECT(shared_bytes_held() == held, "a new block did not use the memory that was kept");
    EXPECT_OK(redop_dealloc(again));
}
