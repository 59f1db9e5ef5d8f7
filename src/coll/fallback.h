/* A reduction with no fast path, through the MPI's own collective. */
#ifndef RDP_FALLBACK_H
#define RDP_FALLBACK_H

#include "coll/context.h"

int rdp_fall_back(const rdp_context *context, const rdp_call *call);

#endif
