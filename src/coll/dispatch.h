/* Takes a checked reduction down one of redop's own paths. */
#ifndef RDP_DISPATCH_H
#define RDP_DISPATCH_H

#include "coll/context.h"

/* Local, with the same answer on every rank. */
bool rdp_has_fast_path(const rdp_context *context, const rdp_call *call,
                       const rdp_element *element);

/* Collective, for a count above 0. */
int rdp_run_fast_path(rdp_context *context, const rdp_call *call, const rdp_element *element);

/* REDOP_VERBOSE: the first rank says how a reduction went, unless the one before went that way.
 * route is NULL for the MPI's own collective. */
void rdp_describe(rdp_context *context, const rdp_call *call, const rdp_route *route);

#endif
