/* redop_check for a merge op. */
#ifndef RDP_MERGE_CHECK_H
#define RDP_MERGE_CHECK_H

#include <redop/check.h>

int rdp_check_merge(const redop_op *op, const redop_sample *samples, size_t count,
                    MPI_Datatype type, const redop_check_options *options, unsigned *faults);

#endif
