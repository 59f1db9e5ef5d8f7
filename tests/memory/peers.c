/* Ranks read and write each other's blocks. */
#include "probes.h"

static rdp_peer *open_next(rdp_owner *next)
{
    rdp_owner own;
    rdp_shared_describe(&own);
    MPI_Sendrecv(&own, sizeof own, MPI_BYTE, (world_rank + world_size - 1) % world_size, 0, next,
                 sizeof *next, MPI_BYTE, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    EXPECT(own.domain && next->domain == own.domain && next->token != own.token, "wrong owners");
    rdp_peer *peer = rdp_peer_open(next);
    EXPECT(peer, "the peer is out of reach");
    return peer;
}

static uint64_t from_next(uint64_t own)
{
    MPI_Sendrecv_replace(&own, 1, MPI_UINT64_T, (world_rank + world_size - 1) % world_size, 0,
                         (world_rank + 1) % world_size, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return own;
}

/* Every other block is too long to be kept, so the same places get new pages. */
TEST(a_reused_place_shows_the_new_block)
{
    rdp_owner next;
    rdp_peer *peer = open_next(&next);
    int next_rank = (world_rank + 1) % world_size;
    for (int round = 0; round < 8; round++) {
        size_t bytes = round % 2 ? 65 * MIB : 24 * KIB << round / 4, used = 24 * KIB;
        char *block = round % 2 ? allocate_filled(bytes, -1) : rdp_shared_allocate(bytes);
        char *end = memset(block + bytes - used, 10 * round + world_rank, used);
        char *theirs = rdp_peer_map(peer, from_next(rdp_place_of(end, used)), used);
        EXPECT(theirs && holds_only(theirs, used, 10 * round + next_rank), "round %d", round);
        memset(theirs, 100 + round, used);
        MPI_Barrier(MPI_COMM_WORLD);
        EXPECT(holds_only(end, used, 100 + round), "a peer's write was lost in round %d", round);
        if (round % 2)
            EXPECT_OK(redop_dealloc(block));
        else
            rdp_shared_release(block);
    }
    EXPECT(!rdp_peer_map(peer, 0, 1) && !rdp_peer_map(peer, UINT64_MAX, 1), "nowhere was mapped");
    rdp_peer_close(peer);
}

TEST(a_closed_peer_keeps_its_mappings)
{
    rdp_owner next;
    rdp_peer *peer = open_next(&next);
    char *block = rdp_shared_allocate(KIB);
    rdp_place place = from_next(rdp_place_of(block, KIB));
    char *first = rdp_peer_map(peer, place, KIB);
    rdp_peer_close(peer);
    next.descriptor = -1;
    peer = rdp_peer_open(&next);
    EXPECT(peer && first && rdp_peer_map(peer, place, KIB) == first, "it was opened afresh");
    rdp_peer_close(peer);
    rdp_shared_release(block);
}

TEST(the_kernel_copies_ordinary_memory)
{
    rdp_owner next;
    rdp_peer *peer = open_next(&next);
    static char own[100000], copy[sizeof own];
    memset(own, 1 + world_rank, sizeof own);
    uint64_t address = from_next((uintptr_t)own);
    int readable = rdp_peer_is_readable(peer);
    MPI_Allreduce(MPI_IN_PLACE, &readable, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (!readable)
        harness_skip("this system forbids process_vm_readv");
    EXPECT(rdp_peer_read(peer, copy, address, sizeof copy) &&
               holds_only(copy, sizeof copy, 1 + (world_rank + 1) % world_size),
           "the read is wrong");
    EXPECT(rdp_peer_write(peer, address, memset(copy, 50, sizeof copy), sizeof copy), "no write");
    EXPECT(!rdp_peer_read(peer, copy, 8, 8), "it read what is not mapped");
    MPI_Barrier(MPI_COMM_WORLD);
    EXPECT(holds_only(own, sizeof own, 50), "the write is wrong");
    rdp_peer_close(peer);
}
