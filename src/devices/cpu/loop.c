#include "devices/cpu/loop.h"
#include "devices/builtin.h"
#include "devices/cpu/bounce.h"
#include "devices/cpu/isa.h"
#include "devices/cpu/team.h"

bool rdp_loop_of_builtin(MPI_Op op, MPI_Datatype type, rdp_loop *loop, const rdp_typemap **map)
{
    if (!rdp_op_is_builtin(op) || rdp_typemap_find(type, map))
        return false;
    const redop_kernel *kernel = rdp_builtin_kernel(op, type, (size_t)(*map)->layout.extent);
    if (kernel)
        *loop = (rdp_loop){kernel, rdp_cpu_builtin_loop(kernel), kernel->element_size, NULL};
    return kernel != NULL;
}

static inline int run(const void *context, const void *in, void *inout, size_t count)
{
    const rdp_loop *loop = context;
    const rdp_kernel *kernel = loop->kernel;
    int result = kernel && kernel->team ? rdp_team_run(kernel, in, inout, inout, count)
                                        : loop->function(in, inout, inout, count, loop->size,
                                                         kernel ? kernel->state : NULL);
    return result ? rdp_function_failure(result) : REDOP_SUCCESS;
}

static __attribute__((noinline)) int run_on_copies(const rdp_loop *loop, const rdp_typemap *map,
                                                   const void *in, void *inout, size_t count)
{
    MPI_Count size = (MPI_Count)loop->size;
    const rdp_run all = {0, loop->size};
    const rdp_typemap whole = {.layout = {size, size, 0, size}, .run_count = 1, .runs = &all};
    const rdp_bounce bounce = {.combine = run,
                               .context = loop,
                               .map = map ? map : &whole,
                               .alignment = loop->descriptor->element_alignment,
                               .reads_holes = loop->descriptor->form == REDOP_FORM_VALUE_,
                               .threaded = loop->kernel && loop->kernel->team};
    return rdp_bounce_run(&bounce, in, inout, count);
}

int rdp_loop_apply(const rdp_loop *loop, const rdp_typemap *map, const void *in, void *inout,
                   size_t count)
{
    if (count == 0)
        return REDOP_SUCCESS;
    const redop_kernel *descriptor = loop->descriptor;
    bool misplaced = ((uintptr_t)in | (uintptr_t)inout) & (descriptor->element_alignment - 1) ||
                     (in == inout && descriptor->form != REDOP_FORM_VALUE_);
    if (misplaced || (map && map->layout.size < map->layout.extent))
        return run_on_copies(loop, map, in, inout, count);
    return run(loop, in, inout, count);
}
