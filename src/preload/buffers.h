/* A rank's buffers. They are its own affair, so nothing here takes it off the other ranks' path
 * unless the MPI would refuse the call before it communicates. */
#ifndef RDP_BUFFERS_H
#define RDP_BUFFERS_H

#include "preload/communicators.h"

/* False if the MPI refuses them. */
bool rdp_buffers_are_usable(const rdp_record *record, const rdp_reduction *call,
                            const rdp_layout *layout);

/* From the first byte of a buffer's data to its last. */
typedef struct rdp_reach {
    char *start;
    size_t bytes; /* 0 if the call does not use the buffer */
    ptrdiff_t offset;
    bool on_device;
    char *copy;
} rdp_reach;

typedef struct rdp_copies {
    rdp_reach in, out;
} rdp_copies;

/* Points the call at host copies of buffers that are on a device, or overlap. Close the copies
 * whatever happens, with the outcome so far. Both return an MPI class that has not been raised. */
int rdp_copies_open(rdp_copies *copies, const rdp_record *record, rdp_reduction *call,
                    const rdp_layout *layout, const rdp_method *method);
int rdp_copies_close(rdp_copies *copies, int outcome);

/* A blocking reduction between those two. Returns an MPI code. */
int rdp_run_on_host(const rdp_record *record, const rdp_reduction *call, const rdp_layout *layout,
                    const rdp_method *method);

#endif
