/* Makes closure ops. */
#include "devices/cpu/cpu.h"

int redop_create(redop_fn *fn, void *data, void (*free_data)(void *), unsigned flags, redop_op **op)
{
    if (!fn)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_create: fn is NULL");
    int status = rdp_op_check_create("redop_create", flags, op);
    if (status)
        return status;
    redop_op model = {.device = &rdp_cpu,
                      .fn = fn,
                      .data = data,
                      .free_data = free_data,
                      .commutes = flags & REDOP_COMMUTES,
                      .type = MPI_DATATYPE_NULL};
    return rdp_op_create(&model, (uintptr_t)fn, op);
}
