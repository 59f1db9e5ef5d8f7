/* Where the run takes place. */
#ifndef BENCH_MACHINE_H
#define BENCH_MACHINE_H

#include <redop.h>
#include <stdbool.h>

typedef struct {
    char mpi[128], cpu[128], binding[32];
    int nodes;
    bool unbound, oversubscribed;
    size_t cache_bytes; /* the largest last-level cache */
    MPI_Comm node;
} machine;

/* Collective. */
void survey_machine(machine *here);

/* Collective. Fails if the node has less memory than its ranks are about to ask for. */
bool have_memory_for(const machine *here, double bytes, size_t largest_size);

/* The seconds for which this thread has been ready to run, and has had no core. 0 if the system
 * does not say. */
double seconds_preempted(void);

/* Needs no MPI_Init. */
void name_mpi(char *name, size_t room);

#endif
