/* MPI_Alloc_mem and MPI_Free_mem, on memory that the node's other ranks can read in place. */
#ifndef RDP_PRELOAD_MEMORY_H
#define RDP_PRELOAD_MEMORY_H

#include <mpi.h>

/* Whatever redop cannot share is left to `next`, and so is the freeing of it. */
int rdp_alloc_mem(MPI_Aint bytes, MPI_Info info, void *baseptr,
                  int (*next)(MPI_Aint, MPI_Info, void *));
int rdp_free_mem(void *base, int (*next)(void *));

#endif
