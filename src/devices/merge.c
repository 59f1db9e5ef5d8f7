/* Makes merge ops. */
#include "devices/cpu/cpu.h"

/* Its MPI_Op is real, so that a plain MPI call can say what is wrong. */
static int refuse(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)in, (void)inout, (void)count, (void)type, (void)data;
    rdp_op_refuse_merge("an MPI reduction");
    return redop_fail(REDOP_ERR_OP, "%s", redop_last_error());
}

int redop_create_merge(redop_merge_fn *fn, void *data, void (*free_data)(void *), unsigned flags,
                       redop_op **op)
{
    if (!fn)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_create_merge: fn is NULL");
    int status = rdp_op_check_create(__func__, flags & ~REDOP_PURE, op);
    if (status)
        return status;
    redop_op model = {.device = &rdp_cpu,
                      .fn = refuse,
                      .merge = fn,
                      .data = data,
                      .free_data = free_data,
                      .commutes = flags & REDOP_COMMUTES,
                      .is_pure = flags & REDOP_PURE,
                      .type = MPI_DATATYPE_NULL};
    return rdp_op_create(&model, (uintptr_t)fn, op);
}

int redop_set_keys(redop_op *op, redop_key key, size_t entry_size)
{
    int status = rdp_op_check(__func__, op);
    if (status)
        return status;
    if (!op->merge)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_set_keys: the op is not from redop_create_merge");
    if (key != REDOP_KEY_INT64 && key != REDOP_KEY_UINT64)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_set_keys: key is %d, which is no redop_key",
                        (int)key);
    if (entry_size == 0 || entry_size % sizeof(uint64_t) || entry_size > REDOP_MAX_ELEMENT_SIZE)
        return RDP_FAIL(REDOP_ERR_ARG,
                        "redop_set_keys: entry_size is %zu: pass a multiple of 8, up to %d",
                        entry_size, REDOP_MAX_ELEMENT_SIZE);
    op->keys = (rdp_keys){entry_size, key == REDOP_KEY_INT64 ? UINT64_C(1) << 63 : 0};
    return REDOP_SUCCESS;
}
