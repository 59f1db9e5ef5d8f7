/* Memory that a node's ranks all map. It has no name, so a killed job leaves no file, and a rank
 * lets go of it alone. */
#ifndef RDP_SEGMENT_H
#define RDP_SEGMENT_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct rdp_segment {
    char *base;
    size_t bytes;
    uint64_t id; /* the same on every rank, never 0, and never used again */
} rdp_segment;

/* Collective over the ranks of one node. Maps `bytes` of zeroes, of which this rank reserves
 * own_bytes from own_offset, near its own core. All ranks get the same answer: false if the memory
 * is missing or too small, or if any rank is not willing. */
bool rdp_segment_create(MPI_Comm node, bool willing, size_t bytes, size_t own_offset,
                        size_t own_bytes, rdp_segment *segment);

void rdp_segment_unmap(rdp_segment *segment);

/* A random number that stands for this process: process ids repeat between containers. */
uint64_t rdp_process_token(void);

/* Collective. True on every rank if it is true on each. */
bool rdp_all_agree(MPI_Comm comm, bool mine);

/* Collective. MPI_Comm_split_type for the ranks that can share memory, or MPI_Comm_split. They give
 * MPI_COMM_NULL on every rank, and call no error handler, when the MPI is out of communicators. */
MPI_Comm rdp_split_by_node(MPI_Comm comm);
MPI_Comm rdp_split(MPI_Comm comm, int color);

#endif
