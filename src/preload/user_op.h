/* Reductions whose op is not a built-in one. MPI asks only that the ranks' ops do the same and that
 * their datatypes have one signature, so a rank knows no more of the others than the bytes. */
#ifndef RDP_USER_OP_H
#define RDP_USER_OP_H

#include "preload/communicators.h"

/* Collective, in the call's mode. bytes is the size of the input. *taken is the same on every rank,
 * and false if the call is for the MPI. Returns an MPI code: a failure has been through the error
 * handler. */
int rdp_try_user_op(const rdp_record *record, const rdp_reduction *call, const rdp_pairing *pairing,
                    bool is_redops, size_t bytes, bool *taken);

#endif
