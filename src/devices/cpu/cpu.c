/* Runs a kernel's loop on whatever operands MPI hands over. */
#include "devices/cpu/cpu.h"
#include "devices/cpu/team.h"

#include <stdlib.h>
#include <string.h>

enum { BOUNCE_BYTES = 8192, BOUNCE_ALIGNMENT = 64 };

static int run(const rdp_kernel *kernel, const void *in, void *inout, size_t count)
{
    int result = kernel->team
                     ? rdp_team_run(kernel, in, inout, inout, count)
                     : kernel->loop(in, inout, inout, count, kernel->element_size, kernel->state);
    return result ? rdp_function_failure(result) : REDOP_SUCCESS;
}

/* Combines aligned, whole copies of the operands, leaving the margins of the run alone. Only an
 * element too large for the stack costs an allocation. */
static __attribute__((noinline)) int run_on_copies(const rdp_kernel *kernel, const char *in,
                                                   char *inout, size_t count, rdp_margins margins)
{
    _Alignas(BOUNCE_ALIGNMENT) char small[2 * BOUNCE_BYTES];
    size_t size = kernel->element_size, alignment = kernel->descriptor.element_alignment;
    size_t step = size > BOUNCE_BYTES ? 1 : BOUNCE_BYTES / size;
    char *large = NULL;
    if (size > BOUNCE_BYTES || alignment > BOUNCE_ALIGNMENT) {
        large = aligned_alloc(alignment, 2 * step * size);
        if (!large)
            return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to copy an element of kernel %s",
                            kernel->descriptor.name);
    }
    char *left = large ? large : small, *right = left + step * size;

    int status = REDOP_SUCCESS;
    for (size_t done = 0; done < count && !status; done += step) {
        size_t now = count - done < step ? count - done : step;
        size_t first = done == 0 ? margins.before : 0;
        size_t end = now * size - (done + now == count ? margins.after : 0);
        for (char *copy = left; copy <= right; copy += step * size) {
            memset(copy, 0, first);
            memset(copy + end, 0, now * size - end);
        }
        memcpy(left + first, in + done * size + first, end - first);
        memcpy(right + first, inout + done * size + first, end - first);
        status = run(kernel, left, right, now);
        memcpy(inout + done * size + first, right + first, end - first);
    }
    free(large);
    return status;
}

/* A value kernel reads and writes whole elements, so the two at the ends go through copies. */
static int run_within_margins(const rdp_kernel *kernel, const char *in, char *inout, size_t count,
                              rdp_margins margins)
{
    if (count <= 2)
        return run_on_copies(kernel, in, inout, count, margins);
    size_t size = kernel->element_size, last = (count - 1) * size;
    int status = run_on_copies(kernel, in, inout, 1, (rdp_margins){margins.before, 0});
    if (!status)
        status = run(kernel, in + size, inout + size, count - 2);
    if (!status)
        status = run_on_copies(kernel, in + last, inout + last, 1, (rdp_margins){0, margins.after});
    return status;
}

static int apply(const redop_op *op, const void *in, void *inout, size_t count, MPI_Datatype type)
{
    const rdp_kernel *kernel = op->kernel;
    rdp_margins margins;
    int status = rdp_kernel_accept(op, type, &margins);
    if (status || count == 0)
        return status;
    bool by_value = rdp_kernel_by_value(kernel);
    bool misaligned =
        ((uintptr_t)in | (uintptr_t)inout) & (kernel->descriptor.element_alignment - 1);
    if (misaligned || (in == inout && !by_value))
        return run_on_copies(kernel, in, inout, count, margins);
    if (by_value && (margins.before || margins.after))
        return run_within_margins(kernel, in, inout, count, margins);
    return run(kernel, in, inout, count);
}

const rdp_device rdp_cpu = {.apply = apply};

void rdp_cpu_release(rdp_kernel *kernel)
{
    rdp_team_end(kernel->team);
}
