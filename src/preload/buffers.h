/* A rank's buffers. They are its own affair, so nothing here takes it off the other ranks' path
 * unless the MPI would refuse the call before it communicates. */
#ifndef RDP_BUFFERS_H
#define RDP_BUFFERS_H

#include "preload/communicators.h"

/* False if the MPI refuses them. */
bool rdp_buffers_are_usable(const rdp_record *record, const rdp_reduction *call,
                            const rdp_layout *layout);

/* Runs a reduction on host buffers whose data does not overlap. Returns an MPI code. */
typedef int rdp_run_fn(rdp_team *context, const rdp_reduction *call, const void *data);

/* Calls run, with host copies of the buffers that need them. With may_overlap, run reads all of its
 * input before it writes. */
int rdp_run_on_host(const rdp_record *record, const rdp_reduction *call, const rdp_layout *layout,
                    bool may_overlap, rdp_run_fn *run, const void *data);

/* An rdp_run_fn whose data is an rdp_method. */
int rdp_run_method(rdp_team *context, const rdp_reduction *call, const void *method);

#endif
