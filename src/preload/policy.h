/* When a communicator gets a team. Every input to the choice is the same on all ranks. */
#ifndef RDP_POLICY_H
#define RDP_POLICY_H

#include "preload/communicators.h"

/* A built-in op on fewer elements is too quick to pay for a look at its datatype. */
enum { RDP_WEIGHED_COUNT = 256 };

/* Collective. Gives the record a team, or marks it refused, on every rank alike. */
void rdp_promote(rdp_record *record);

#endif
