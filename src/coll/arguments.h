/* Checks a reduction's arguments, with no communication. */
#ifndef RDP_ARGUMENTS_H
#define RDP_ARGUMENTS_H

#include "coll/engine/job.h"

#include <stdlib.h>

typedef struct rdp_checked_call {
    rdp_call call;
    rdp_element element;
    size_t *starts; /* of an uneven scatter's blocks */
} rdp_checked_call;

/* Fills in all but the call. The team need not be set up. Release the result, even after a failure.
 */
int rdp_call_check(const char *caller, rdp_checked_call *checked, const rdp_team *team);

static inline void rdp_call_release(const rdp_checked_call *checked)
{
    rdp_element_release(&checked->element);
    if (checked->starts)
        free(checked->starts);
}

/* The part of that which fills in an uneven scatter's starts, and its call's count. */
int rdp_sum_counts(const char *caller, rdp_checked_call *checked, int ranks);

/* Refuses a count that is negative, or whose `blocks` blocks no memory could hold. */
int rdp_check_count(const char *caller, MPI_Count count, int blocks, MPI_Datatype type);

int rdp_check_root(const char *caller, const rdp_call *call, int size, bool inter);

/* Refuses MPI_IN_PLACE, and NULL unless it is MPI_BOTTOM under a datatype of addresses. */
int rdp_check_buffer(const char *caller, const char *name, const void *buffer, MPI_Datatype type);

#endif
