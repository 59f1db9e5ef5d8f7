/* Checks a reduction's arguments, with no communication. */
#ifndef RDP_ARGUMENTS_H
#define RDP_ARGUMENTS_H

#include "coll/context.h"

/* context is NULL if the communicator has none yet. On success *element is filled in. */
int rdp_call_check(const rdp_call *call, rdp_context *context, rdp_element *element);

/* Whether the op takes the datatype, and whether there is a fast path for the two. */
int rdp_element_of(const char *caller, const redop_op *op, MPI_Datatype type, rdp_element *element);

/* Refuses a count that is negative, or whose `blocks` blocks no memory could hold. */
int rdp_check_count(const char *caller, MPI_Count count, int blocks, MPI_Datatype type);

/* Refuses MPI_IN_PLACE, and NULL unless it is MPI_BOTTOM under a datatype of addresses. */
int rdp_check_buffer(const char *caller, const char *name, const void *buffer, MPI_Datatype type);

static inline bool rdp_call_has_input(const rdp_call *call, bool inter)
{
    return !inter || call->collective != RDP_REDUCE || call->root >= 0;
}

static inline bool rdp_call_has_result(const rdp_call *call, int rank, bool inter)
{
    return call->collective != RDP_REDUCE || call->root == (inter ? MPI_ROOT : rank);
}

#endif
