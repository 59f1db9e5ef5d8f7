/* All of the layer's calls into redop's collectives. */
#ifndef RDP_PRELOAD_ENGINE_H
#define RDP_PRELOAD_ENGINE_H

#include "coll/dispatch.h"
#include "preload/reduction.h"

enum { RDP_LARGEST_ELEMENT = RDP_MAX_FAST_ELEMENT };

/* How elements are combined. It owns nothing, and must not be moved. */
typedef struct rdp_method {
    rdp_element element; /* its size is 0 if the engine cannot run it */
    redop_op op;
} rdp_method;

bool rdp_is_builtin(MPI_Op op);

void rdp_method_of_builtin(rdp_method *method, MPI_Op op, MPI_Datatype type);

/* fn may get any run of elements. */
void rdp_method_of_type(rdp_method *method, redop_fn *fn, void *data, bool commutes,
                        MPI_Datatype type);

/* The same, for elements of this many bytes with no holes, whatever the call's datatype. */
void rdp_method_of_bytes(rdp_method *method, redop_fn *fn, void *data, bool commutes, size_t bytes);

/* Collective. *context is NULL on every rank or on none. Returns a redop code. */
int rdp_engine_start(MPI_Comm comm, rdp_team **context);

/* Local, with the same answer on every rank that has the same element. */
bool rdp_engine_takes(const rdp_team *context, const rdp_reduction *call, const rdp_method *method);

/* Collective, on host buffers that do not overlap. Returns an MPI code: a failure has been through
 * the communicator's error handler. */
int rdp_engine_run(rdp_team *context, const rdp_reduction *call, const rdp_method *method);

#endif
