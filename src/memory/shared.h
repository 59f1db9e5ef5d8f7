/* Memory that the node's other processes can map. Every function is thread-safe, communicates with
 * nobody, and calls no MPI function. */
#ifndef RDP_SHARED_H
#define RDP_SHARED_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Names a byte of one process's shared memory to its peers. 0 is nowhere. Adding n to a place gives
 * the place of the byte n further on in the same block. */
typedef uint64_t rdp_place;

/* How peers find a process's memory. Plain bytes, sent as they are. */
typedef struct rdp_owner {
    uint64_t domain; /* equal for processes on one host that may share; 0 if this one cannot */
    uint64_t token;  /* this process's, and never 0 */
    uint64_t device, inode, invitation;
    int32_t process, descriptor;
} rdp_owner;

typedef struct rdp_peer rdp_peer;

void rdp_shared_describe(rdp_owner *own);

/* For peers that cannot open this process's memory unaided, as from another container: between
 * these two a thread hands it out under a name, which rdp_peer_open tries. They nest. */
void rdp_shared_invite(void);
void rdp_shared_uninvite(void);

/* A block for redop's own use: page-aligned, backed by memory on the caller's NUMA node, with any
 * contents. NULL if there is no room. A forked child never uses one. */
void *rdp_shared_allocate(size_t bytes);
void rdp_shared_release(void *block);

/* Where these bytes are, if all lie in one block from above, redop_alloc or the heap library. */
rdp_place rdp_place_of(const void *pointer, size_t bytes);

/* NULL if the owner's memory is out of reach. Quick for an owner that was opened before, even if
 * it was closed since. Its memory stays in reach while it is open, even after the owner has exited.
 */
rdp_peer *rdp_peer_open(const rdp_owner *owner);
void rdp_peer_close(rdp_peer *peer);

/* This process's address for a peer's bytes, valid while the peer is open and keeps the block. It
 * takes no lock and makes no system call for bytes that were mapped before. NULL if there is no
 * address space for them. */
char *rdp_peer_map(rdp_peer *peer, rdp_place place, size_t bytes);

/* Whether the system lets this process copy from and to the peer's ordinary memory. The first call
 * finds out, unseen and without harm. The peer's answer about this process may differ. */
bool rdp_peer_is_readable(rdp_peer *peer);

/* Only for a readable peer. False unless all the bytes were copied. */
bool rdp_peer_read(rdp_peer *peer, void *to, uint64_t address, size_t bytes);
bool rdp_peer_write(rdp_peer *peer, uint64_t address, const void *from, size_t bytes);

#endif
