/* Gives each kind of op the operands that it was promised. */
#include "devices/cpu/cpu.h"
#include "devices/builtin.h"
#include "devices/cpu/bounce.h"
#include "devices/cpu/loop.h"
#include "devices/cpu/team.h"

struct call {
    const redop_op *op;
    MPI_Datatype type;
};

static int call_function(const void *context, const void *in, void *inout, size_t count)
{
    const struct call *call = context;
    return rdp_op_call(call->op, in, inout, count, call->type);
}

static __attribute__((noinline)) int apply_kernel(const redop_op *op, const void *in, void *inout,
                                                  size_t count, MPI_Datatype type, bool whole)
{
    rdp_margins margins;
    const rdp_typemap *map = NULL;
    int status = rdp_kernel_accept(op, type, &margins);
    if (!status && !whole && type != op->kernel->whole_type)
        status = rdp_typemap_of_holes(type, &map);
    const rdp_loop loop = rdp_loop_of_kernel(op->kernel);
    return status ? status : rdp_loop_apply(&loop, map, in, inout, count);
}

/* MPI lets a user's function use `in` as scratch space, and some need the buffer in one piece. */
static __attribute__((noinline)) int apply_wrapped(const redop_op *op, const void *in, void *inout,
                                                   size_t count, MPI_Datatype type)
{
    if (count == 0 || rdp_op_is_builtin(op->mpi_op))
        return rdp_op_call(op, in, inout, count, type);
    rdp_bounce bounce = {.combine = call_function, .context = &(struct call){op, type}};
    int status = rdp_typemap_find(type, &bounce.map);
    return status ? status : rdp_bounce_input(&bounce, in, inout, count);
}

/* Elements that interleave, or are scattered far and wide, are no struct that could be assigned. */
static bool may_be_struct(const rdp_typemap *map)
{
    const rdp_layout *layout = &map->layout;
    MPI_Count span = layout->end - layout->first;
    return layout->size > 0 && span <= layout->extent && layout->extent <= REDOP_MAX_ELEMENT_SIZE &&
           (span < layout->extent || !rdp_typemap_is_sparse(map));
}

static __attribute__((noinline)) int apply_closure(const redop_op *op, const void *in, void *inout,
                                                   size_t count, MPI_Datatype type)
{
    const rdp_typemap *map;
    int status = rdp_typemap_of_holes(type, &map);
    if (status)
        return status;
    if (!map || count == 0 || !may_be_struct(map))
        return rdp_op_call(op, in, inout, count, type);
    const rdp_bounce bounce = {
        .combine = call_function, .context = &(struct call){op, type}, .map = map};
    return rdp_bounce_run(&bounce, in, inout, count);
}

static int apply(const redop_op *op, const void *in, void *inout, size_t count, MPI_Datatype type)
{
    if (op->kernel)
        return apply_kernel(op, in, inout, count, type, false);
    if (op->wraps)
        return apply_wrapped(op, in, inout, count, type);
    return rdp_typemap_known_solid(type) ? rdp_op_call(op, in, inout, count, type)
                                         : apply_closure(op, in, inout, count, type);
}

const rdp_device rdp_cpu = {.apply = apply};

int rdp_apply_whole(const redop_op *op, const void *in, void *inout, size_t count,
                    MPI_Datatype type)
{
    if (op->kernel)
        return apply_kernel(op, in, inout, count, type, true);
    rdp_loop loop;
    const rdp_typemap *map;
    if (op->wraps && rdp_loop_of_builtin(op->mpi_op, type, &loop, &map))
        return rdp_loop_apply(&loop, NULL, in, inout, count);
    return rdp_op_call(op, in, inout, count, type);
}

void rdp_cpu_release(rdp_kernel *kernel)
{
    rdp_team_end(kernel->team);
}
