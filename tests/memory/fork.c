/* After fork, redop_alloc's blocks are as separate as malloc's. */
#include "probes.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

static const size_t sizes[] = {100, 32 * KIB, 3 * MIB};
enum { COUNT = sizeof sizes / sizeof *sizes };
static char *blocks[COUNT];

static void fill_all(int byte)
{
    for (int i = 0; i < COUNT; i++)
        memset(blocks[i], byte, sizes[i]);
}

static bool all_hold(int byte)
{
    for (int i = 0; i < COUNT; i++)
        if (!holds_only(blocks[i], sizes[i], byte))
            return false;
    return true;
}

static void allocate_all(void)
{
    for (int i = 0; i < COUNT; i++)
        blocks[i] = allocate_filled(sizes[i], 7);
}

static bool free_all(void)
{
    bool freed = true;
    for (int i = 0; i < COUNT; i++)
        freed = !redop_dealloc(blocks[i]) && freed;
    return freed;
}

static bool read_write_and_free(void)
{
    bool inherited = all_hold(7);
    fill_all(8);
    return inherited && all_hold(8) && !rdp_place_of(blocks[2], 1) && free_all();
}

static bool fork_again_and_allocate(void)
{
    char *block;
    return holds_in_child(read_write_and_free) && read_write_and_free() &&
           !redop_alloc(MIB, MPI_COMM_SELF, &block) && !redop_dealloc(memset(block, 9, MIB));
}

TEST(the_parent_sees_nothing_of_its_descendants)
{
    allocate_all();
    EXPECT(holds_in_child(fork_again_and_allocate), "a child's copy is wrong");
    EXPECT(all_hold(7) && rdp_place_of(blocks[2], sizes[2]), "the parent's blocks changed");
    EXPECT(free_all(), "%s", redop_last_error());
}

/* The child looks only once `act` has run in the parent. */
static bool child_misses(void (*act)(void))
{
    int go[2];
    char byte;
    EXPECT(pipe(go) == 0, "no pipe");
    pid_t child = fork();
    if (child == 0) {
        close(go[1]);
        _exit(read(go[0], &byte, 1) != 0 || !all_hold(7));
    }
    act();
    close(go[0]);
    close(go[1]);
    return succeeded(child);
}

static void overwrite_and_free(void)
{
    fill_all(8);
    EXPECT(free_all(), "%s", redop_last_error());
}

TEST(the_child_sees_nothing_of_the_parent)
{
    allocate_all();
    EXPECT(child_misses(overwrite_and_free), "the child saw the parent's writes");
}

static void overwrite_the_next_rank(void)
{
    struct {
        rdp_owner owner;
        rdp_place place;
    } own = {.place = rdp_place_of(blocks[2], sizes[2])}, next;
    rdp_shared_describe(&own.owner);
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, (world_rank + 1) % world_size, 0, &next, sizeof next,
                 MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    rdp_peer *peer = rdp_peer_open(&next.owner);
    EXPECT(peer, "the peer is out of reach");
    memset(rdp_peer_map(peer, next.place, sizes[2]), 8, sizes[2]);
    rdp_peer_close(peer);
    MPI_Barrier(MPI_COMM_WORLD);
}

TEST(a_peers_writes_reach_the_parent_alone)
{
    allocate_all();
    EXPECT(child_misses(overwrite_the_next_rank), "the child saw a peer's writes");
    EXPECT(holds_only(blocks[2], sizes[2], 8) && free_all(), "the parent did not");
}

static atomic_bool stop;

static void *count_and_allocate(void *total)
{
    for (char *block; !stop; ++*(uint64_t *)total) {
        ++*(volatile uint64_t *)blocks[1];
        if (redop_alloc(64 * KIB, MPI_COMM_SELF, &block) || redop_dealloc(block))
            break;
    }
    return NULL;
}

static bool free_a_shared_block(void)
{
    return !redop_dealloc(blocks[2]);
}

TEST(another_thread_loses_no_write_and_leaves_no_lock_held)
{
    allocate_all();
    fill_all(0);
    uint64_t total = 0;
    pthread_t thread;
    pthread_create(&thread, NULL, count_and_allocate, &total);
    for (int i = 0; i < 10; i++)
        EXPECT(holds_in_child(free_a_shared_block), "the child could not free a block");
    stop = true;
    pthread_join(thread, NULL);
    EXPECT(*(uint64_t *)blocks[1] == total && free_all(), "writes were lost");
}

static char *sparse;

static bool has_the_one_byte(void)
{
    return sparse[100 * MIB] == 5 && harness_resident_bytes() < 500 * MIB;
}

TEST(untouched_pages_are_not_copied_and_protected_ones_are_no_obstacle)
{
    sparse = allocate_filled(1000 * MIB, -1);
    sparse[0] = sparse[100 * MIB] = 5;
    size_t held = shared_bytes_held();
    EXPECT(mprotect(sparse, 1, PROT_NONE) == 0, "mprotect failed");
    EXPECT(holds_in_child(has_the_one_byte), "the child's copy is wrong or large");
    EXPECT(shared_bytes_held() == held, "the fork filled the block");
    EXPECT(mprotect(sparse, 1, PROT_READ | PROT_WRITE) == 0, "mprotect failed");
    EXPECT_OK(redop_dealloc(sparse));
}

static bool read_and_write(void)
{
    bool inherited = all_hold(7);
    fill_all(8);
    return inherited;
}

TEST(the_copy_needs_no_address_space)
{
    allocate_all();
    struct rlimit before, tight;
    getrlimit(RLIMIT_AS, &before);
    tight = (struct rlimit){address_space_bytes() + MIB, before.rlim_max};
    setrlimit(RLIMIT_AS, &tight);
    bool copied = holds_in_child(read_and_write);
    setrlimit(RLIMIT_AS, &before);
    EXPECT(copied && all_hold(7) && free_all(), "the blocks are not separate");
}

/* Last, since the process cannot get the descriptor back. */
TEST(a_program_may_close_the_descriptor_and_use_its_number)
{
    allocate_all();
    rdp_owner own;
    rdp_shared_describe(&own);
    int ends[2];
    EXPECT(pipe(ends) == 0 && dup2(ends[0], own.descriptor) >= 0, "no pipe");
    char *longer = allocate_filled(1500 * MIB, -1);
    longer[1499 * MIB] = 1;
    EXPECT(rdp_place_of(longer, 1500 * MIB), "a new region is not shared");
    EXPECT_OK(redop_dealloc(longer));
    EXPECT(holds_in_child(read_write_and_free) && all_hold(7), "the blocks are not separate");
}
