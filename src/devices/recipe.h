/* How a datatype was made. */
#ifndef RDP_RECIPE_H
#define RDP_RECIPE_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

typedef struct rdp_recipe {
    int combiner;
    bool predefined;
    MPI_Count *numbers; /* the constructor's arguments in their order, whatever their C type */
    size_t part_count;  /* 0 for a basic datatype or a named pair */
    MPI_Datatype *parts;
} rdp_recipe;

/* Close it after a failure too. */
int rdp_recipe_open(rdp_recipe *recipe, MPI_Datatype type);
void rdp_recipe_close(rdp_recipe *recipe);

/* The MPI_COMBINER_* value, or MPI_UNDEFINED if the MPI will not say. */
int rdp_combiner_of(MPI_Datatype type);

bool rdp_combiner_is_predefined(int combiner);

#endif
