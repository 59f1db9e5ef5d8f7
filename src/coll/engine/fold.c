#include "coll/engine/fold.h"
#include "coll/transport/bytes.h"
#include "devices/combine.h"
#include "devices/cpu/cpu.h"
#include "devices/cpu/team.h"
#include "devices/mirror.h"

#include <stdlib.h>

/* A partial result of this size stays in the first-level cache from one source to the next. */
enum { BLOCK_BYTES = 8192, OPERAND_ALIGNMENT = 64 };

static char *room_for_operands(rdp_combiner *combiner, size_t bytes)
{
    char *room = realloc(combiner->unpacked, bytes);
    if (room)
        combiner->unpacked = room;
    else
        redop_fail(REDOP_ERR_NO_MEMORY, "no memory for %zu bytes of an op's operands", bytes);
    return room;
}

/* Gives the op both operands in the datatype's own layout, whole and aligned as a buffer of it is.
 */
static int apply_packed(rdp_combiner *combiner, const char *in, char *inout, size_t count)
{
    const rdp_typemap *map = combiner->element.map;
    MPI_Count lower_bound, extent;
    int status = RDP_MPI(MPI_Type_get_extent_x, combiner->type, &lower_bound, &extent);
    if (status)
        return status;
    rdp_layout whole = map->layout;
    /* The bounds of a datatype of addresses may lie nowhere near its data. */
    if (lower_bound < whole.end && lower_bound + extent > whole.first) {
        whole.first = lower_bound < whole.first ? lower_bound : whole.first;
        whole.end = lower_bound + extent > whole.end ? lower_bound + extent : whole.end;
    }
    ptrdiff_t offset;
    size_t span = rdp_layout_span(&whole, count, &offset) + 2 * OPERAND_ALIGNMENT;
    char *room = room_for_operands(combiner, 2 * span);
    if (!room)
        return REDOP_ERR_NO_MEMORY;
    char *left = rdp_align_up(rdp_displace(room, -offset), OPERAND_ALIGNMENT);
    char *right = rdp_align_up(rdp_displace(room + span, -offset), OPERAND_ALIGNMENT);
    rdp_typemap_unpack(map, left, in, count);
    rdp_typemap_unpack(map, right, inout, count);
    status = rdp_apply_whole(combiner->op, left, right, count, combiner->type);
    rdp_typemap_pack(map, inout, right, count);
    return status;
}

static int apply_to_copy(rdp_combiner *combiner, const char *in, char *inout, size_t count)
{
    size_t bytes = count * combiner->element.size;
    char *copy = combiner->scratch ? combiner->scratch + RDP_MAX_FAST_ELEMENT
                                   : room_for_operands(combiner, bytes + OPERAND_ALIGNMENT);
    if (!copy)
        return REDOP_ERR_NO_MEMORY;
    copy = memcpy(rdp_align_up(copy, OPERAND_ALIGNMENT), in, bytes);
    return rdp_apply_whole(combiner->op, copy, inout, count, combiner->type);
}

void rdp_fold_into(rdp_combiner *combiner, const char *in, char *inout, size_t count)
{
    const redop_op *op = combiner->op;
    if (combiner->damage || count == 0)
        return;
    count *= combiner->repeat;
    if (combiner->element.form == RDP_PACKED)
        rdp_note(combiner, apply_packed(combiner, in, inout, count));
    else if (combiner->element.is_foreign)
        rdp_note(combiner, apply_to_copy(combiner, in, inout, count));
    else if (combiner->keeps_to_host)
        rdp_note(combiner, rdp_apply_whole(op, in, inout, count, combiner->type));
    else
        rdp_note(combiner, rdp_combine_bound(op, in, inout, count, combiner->type));
}

static void run_loop(rdp_combiner *combiner, const char *left, const char *right, char *out,
                     size_t count)
{
    const rdp_kernel *kernel = combiner->op->kernel;
    int result = kernel && kernel->team
                     ? rdp_team_run(kernel, left, right, out, count)
                     : combiner->element.loop(left, right, out, count, combiner->size,
                                              kernel ? kernel->state : NULL);
    if (result)
        rdp_note(combiner, rdp_function_failure(result));
}

/* Where a partial result can be kept without overwriting a source that is still to come. */
static char *place_for_partial(const char **sources, int n, size_t offset, char *out,
                               char *elsewhere)
{
    for (int i = 0; i < n - 1; i++)
        if (sources[i] + offset == out)
            return elsewhere;
    return out;
}

static void fold_by_loop(rdp_combiner *combiner, const char **sources, int n, size_t offset,
                         char *out, size_t count)
{
    const char *partial = sources[n - 1] + offset;
    for (int i = n - 2; i >= 0 && !combiner->damage; i--) {
        char *next = i == 0 ? out : combiner->scratch;
        run_loop(combiner, sources[i] + offset, partial, next, count);
        partial = next;
    }
}

static void fold_in_place(rdp_combiner *combiner, const char **sources, int n, size_t offset,
                          char *out, size_t count)
{
    size_t bytes = count * combiner->size;
    char *partial = place_for_partial(sources, n, offset, out, combiner->scratch);
    if (partial != sources[n - 1] + offset)
        rdp_copy_bytes(partial, sources[n - 1] + offset, bytes);
    for (int i = n - 2; i >= 0; i--)
        rdp_fold_into(combiner, sources[i] + offset, partial, count);
    if (partial != out && !combiner->damage)
        rdp_copy_bytes(out, partial, bytes);
}

/* The last sources go first, and each later launch takes the result so far as its last. */
static void fold_on_device(rdp_combiner *combiner, const char **sources, int n, char *out,
                           size_t count)
{
    const rdp_binding *binding = combiner->op->binding;
    const rdp_backend *backend = binding->backend;
    const rdp_kernel *kernel = combiner->op->kernel;
    char *partial = rdp_kernel_by_value(kernel) && n <= RDP_MAX_SOURCES
                        ? out
                        : place_for_partial(sources, n, 0, out, combiner->spare);
    while (n > 1 && !combiner->damage) {
        int first = n > RDP_MAX_SOURCES ? n - RDP_MAX_SOURCES : 0;
        rdp_note(combiner,
                 backend->fold(binding->index, binding->queue, binding->program, kernel,
                               (const void *const *)sources + first, n - first, partial, count));
        sources[first] = partial;
        n = first + 1;
    }
    if (partial != out && !combiner->damage)
        rdp_note(combiner, backend->copy(binding->index, binding->queue, out, RDP_SPACE_DEVICE,
                                         partial, RDP_SPACE_DEVICE, count * combiner->size));
}

static __attribute__((noinline)) void fold_in_blocks(rdp_combiner *combiner, const char **sources,
                                                     int n, char *out, size_t count, bool by_loop)
{
    /* Threads and devices have no use for small blocks. */
    const rdp_kernel *kernel = combiner->op->kernel;
    bool is_shared = !combiner->keeps_to_host || (kernel && kernel->team);
    size_t size = combiner->size, block = count;
    size_t block_bytes = is_shared ? RDP_MAX_FAST_ELEMENT : BLOCK_BYTES;
    bool needs_scratch = by_loop || place_for_partial(sources, n, 0, out, NULL) != out;
    if (count * size > block_bytes && (needs_scratch || !is_shared))
        block = rdp_max(block_bytes / size, 1);
    for (size_t done = 0; done < count && !combiner->damage; done += block)
        (by_loop ? fold_by_loop : fold_in_place)(combiner, sources, n, done * size,
                                                 out + done * size, rdp_min(block, count - done));
}

void rdp_fold(rdp_combiner *combiner, const char **sources, int n, char *out, size_t count)
{
    if (combiner->damage)
        return;
    if (combiner->space == RDP_SPACE_DEVICE) {
        fold_on_device(combiner, sources, n, out, count);
        return;
    }
    uintptr_t address_bits = (uintptr_t)out;
    for (int i = 0; i < n; i++)
        address_bits |= (uintptr_t)sources[i];
    bool by_loop = combiner->element.loop && combiner->keeps_to_host &&
                   !(address_bits & combiner->element.misalignment);
    if (by_loop && n == 2)
        run_loop(combiner, sources[0], sources[1], out, count);
    else
        fold_in_blocks(combiner, sources, n, out, count, by_loop);
}
