/* Runs a user's op as the MPIs do on short buffers. The function gets the whole count at once, in
 * this rank's own layout, and an input that it may write to. Between ranks the buffer is one
 * element of packed bytes, so their layouts may differ. */
#ifndef RDP_WHOLE_H
#define RDP_WHOLE_H

#include "devices/typemap.h"
#include "preload/communicators.h"

typedef struct rdp_user_op {
    bool commutes;
    bool is_redops;
    const rdp_layout *layout;
    const rdp_typemap *map; /* NULL if the elements lie packed already */
} rdp_user_op;

/* Collective, for at most RDP_LARGEST_ELEMENT bytes that are not scattered. Returns an MPI code. */
int rdp_run_whole(const rdp_record *record, const rdp_reduction *call, const rdp_user_op *op);

#endif
