/* When a communicator gets a team. Every input to the choice is the same on all ranks. */
#ifndef RDP_POLICY_H
#define RDP_POLICY_H

#include "preload/communicators.h"

/* A built-in op on fewer elements is too quick to pay for a look at its datatype. */
enum { RDP_WEIGHED_COUNT = 256 };

/* Collective, in the mode given. Readies the record's team or marks the record refused, on every
 * rank alike. In a mode that cannot wait, it may leave both for a later call. Returns an MPI code.
 */
int rdp_promote(rdp_record *record, rdp_mode mode);

#endif
