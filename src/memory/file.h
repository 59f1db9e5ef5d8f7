/* The one file that holds all of a process's shared memory. It is sparse and has no name, so a
 * killed job leaves nothing. It is in no mounted file system, so it takes none of the room that the
 * MPI counts on in /dev/shm, and a full one cannot raise SIGBUS.
 *
 * Region r is its bytes from 2^r to 2^(r+1). Everyone maps whole regions, and an offset means the
 * same memory for as long as the file lives: no mapping is ever stale. */
#ifndef RDP_FILE_H
#define RDP_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { RDP_FIRST_REGION = 21, RDP_REGION_LIMIT = 43 };

/* Regions start at multiples of this, so that huge pages fit them. */
#define RDP_REGION_ALIGNMENT ((size_t)1 << RDP_FIRST_REGION)

/* The file's first bytes. */
typedef struct rdp_label {
    uint64_t token;
    uint64_t address; /* of a copy of the token in the owner's private memory */
} rdp_label;

typedef struct rdp_file {
    rdp_label *label;
    int descriptor;
    uint64_t device, inode, bytes;
} rdp_file;

static inline int rdp_region_of(uint64_t offset)
{
    return 63 - __builtin_clzll(offset);
}

static inline size_t rdp_region_bytes(int region)
{
    return (size_t)1 << region;
}

bool rdp_file_create(rdp_file *file);

/* -1 if the program has closed it. The number may since have become one of the program's own. */
int rdp_file_descriptor(const rdp_file *file);

/* Gives memory to these bytes, which are mapped at `start`. False if there is none. */
bool rdp_file_populate(const rdp_file *file, char *start, uint64_t offset, size_t bytes);

/* Bytes of the file that hold memory. Reading any others would give them some. */
typedef struct rdp_extent {
    uint64_t start, end;
} rdp_extent;

/* The first at or after `from`. Without a descriptor, it is all the rest of the file. */
rdp_extent rdp_next_extent(int descriptor, uint64_t from);

/* These mappings are left out of core dumps and of forked children. Both give NULL on failure. A
 * region is found through the label, so nobody need keep a descriptor. */
rdp_label *rdp_map_label(int descriptor);
char *rdp_map_region(rdp_label *label, int region);

/* madvise, unseen by the hooks of the MPIs and of the heap library. */
int rdp_advise(void *start, size_t bytes, int advice);

/* mmap with MAP_FIXED, also unseen. A descriptor of -1 gives anonymous memory. */
bool rdp_map_at(void *start, size_t bytes, int protection, int flags, int descriptor,
                uint64_t offset);

/* Moves a mapping onto another, or with from_bytes 0 maps the same shared memory there too. */
bool rdp_move_mapping(void *from, size_t from_bytes, void *to, size_t to_bytes);

#endif
