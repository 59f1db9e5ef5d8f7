/* Follows a datatype's constructors down to its runs of bytes. */
#ifndef RDP_FLATTEN_H
#define RDP_FLATTEN_H

#include "devices/layout.h"

typedef struct rdp_run_list {
    rdp_run *runs;
    size_t count, room;
} rdp_run_list;

/* Appends one element's runs to the list, whose runs the caller frees, after a failure too. */
int rdp_flatten(MPI_Datatype type, rdp_run_list *list);

#endif
