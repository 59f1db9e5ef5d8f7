#include "coll/engine/operands.h"
#include "devices/fields.h"

#include <stdlib.h>

static void open_mirrors(rdp_operands *operands, rdp_combiner *combiner, size_t inputs,
                         size_t outputs)
{
    const rdp_binding *binding = combiner->op->binding;
    const rdp_layout *layout = &combiner->element.map->layout;
    rdp_mirror *mirrors = operands->mirrors = calloc(2, sizeof *mirrors);
    if (!mirrors) {
        rdp_note(combiner, RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to copy device buffers"));
        return;
    }
    if (!operands->in_place)
        rdp_note(combiner,
                 rdp_mirror_open(&mirrors[0], binding, operands->in, inputs, layout, true));
    if (!combiner->damage)
        rdp_note(combiner, rdp_mirror_open(&mirrors[1], binding, operands->out,
                                           operands->in_place ? inputs : outputs, layout, true));
    operands->in = mirrors[operands->in_place].host;
    operands->out = mirrors[1].host;
}

static void locate(rdp_combiner *combiner, const char *buffer, size_t count, rdp_space *space)
{
    const rdp_binding *binding = combiner->op->binding;
    MPI_Count size = (MPI_Count)combiner->element.size;
    rdp_layout layout = {size, size, 0, size};
    if (combiner->element.map)
        layout = combiner->element.map->layout;
    if (count == 0 || combiner->damage)
        return;
    ptrdiff_t offset;
    size_t bytes = rdp_layout_span(&layout, count, &offset);
    int status = rdp_locate(binding, buffer, count, &layout, space);
    rdp_note(combiner, status ? status : rdp_binding_await_input(binding, buffer + offset, bytes));
}

void rdp_operands_locate(rdp_operands *operands, rdp_combiner *combiner, size_t inputs,
                         size_t outputs)
{
    if (combiner->element.form == RDP_PACKED) {
        open_mirrors(operands, combiner, inputs, outputs);
        return;
    }
    locate(combiner, operands->in, inputs, &operands->in_space);
    if (operands->in_place)
        operands->out_space = operands->in_space;
    else
        locate(combiner, operands->out, outputs, &operands->out_space);
}

void rdp_operands_close(rdp_operands *operands, rdp_combiner *combiner)
{
    rdp_mirror *mirrors = operands->mirrors;
    if (!mirrors)
        return;
    if (!combiner->damage)
        rdp_note(combiner, rdp_mirror_store(&mirrors[1]));
    rdp_mirror_close(&mirrors[1]);
    rdp_mirror_close(&mirrors[0]);
    free(mirrors);
    operands->mirrors = NULL;
}

void rdp_move_with_device(rdp_combiner *combiner, char *to, rdp_space to_space, const char *from,
                          rdp_space from_space, size_t bytes)
{
    const rdp_binding *binding = combiner->op->binding;
    int status = binding->backend->copy(binding->index, binding->queue, to, to_space, from,
                                        from_space, bytes);
    rdp_note(combiner, status);
    if (!status && (to_space != from_space || combiner->space == RDP_SPACE_HOST))
        rdp_await_device(combiner);
}

/* The program's host memory is pageable, which a device copies at a fraction of its speed. */
static void move_through_pinned(rdp_combiner *combiner, char *to, rdp_space to_space,
                                const char *from, rdp_space from_space, size_t bytes)
{
    for (size_t done = 0; done < bytes; done += RDP_CHUNK_BYTES) {
        size_t now = rdp_min(RDP_CHUNK_BYTES, bytes - done);
        rdp_move(combiner, combiner->pinned, RDP_SPACE_HOST, from + done, from_space, now);
        rdp_move(combiner, to + done, to_space, combiner->pinned, RDP_SPACE_HOST, now);
    }
}

void rdp_load(rdp_combiner *combiner, const rdp_operands *operands, size_t first, size_t count,
              char *to, rdp_space to_space)
{
    if (combiner->damage || count == 0)
        return;
    const rdp_typemap *map = combiner->element.map;
    const char *from = rdp_element_at(combiner, operands->in, first);
    if (combiner->element.form == RDP_PACKED) {
        rdp_typemap_pack(map, to, from, count * combiner->repeat);
        return;
    }
    /* The holes at a buffer's two ends may not exist. */
    size_t before = map ? (size_t)map->layout.first : 0;
    size_t bytes = count * combiner->size - before -
                   (map ? (size_t)(map->layout.extent - map->layout.end) : 0);
    if (combiner->pinned && operands->in_space == RDP_SPACE_HOST && to_space == RDP_SPACE_DEVICE)
        move_through_pinned(combiner, to + before, to_space, from + before, RDP_SPACE_HOST, bytes);
    else
        rdp_move(combiner, to + before, to_space, from + before, operands->in_space, bytes);
}

static void store_padded(rdp_combiner *combiner, char *to, rdp_space to_space, const char *from,
                         rdp_space from_space, size_t count)
{
    size_t size = combiner->size;
    if (to_space == RDP_SPACE_DEVICE) {
        const rdp_binding *binding = combiner->op->binding;
        rdp_note(combiner, rdp_copy_fields(binding, binding->queue, combiner->element.map, to,
                                           to_space, from, from_space, count));
        rdp_await_device(combiner);
    } else if (from_space == RDP_SPACE_HOST) {
        rdp_typemap_copy(combiner->element.map, to, from, count);
    } else {
        for (size_t done = 0, now; done < count && !combiner->damage; done += now) {
            now = rdp_min(RDP_CHUNK_BYTES / size, count - done);
            rdp_move(combiner, combiner->pinned, RDP_SPACE_HOST, from + done * size, from_space,
                     now * size);
            if (!combiner->damage)
                rdp_typemap_copy(combiner->element.map, to + done * size, combiner->pinned, now);
        }
    }
}

void rdp_store(rdp_combiner *combiner, const rdp_operands *operands, size_t first, size_t count,
               const char *from, rdp_space from_space)
{
    if (combiner->damage || count == 0)
        return;
    char *to = rdp_element_at(combiner, operands->out, first);
    rdp_space to_space = operands->out_space;
    if (combiner->element.form == RDP_PACKED)
        rdp_typemap_unpack(combiner->element.map, to, from, count * combiner->repeat);
    else if (combiner->element.form == RDP_PADDED)
        store_padded(combiner, to, to_space, from, from_space, count);
    else if (to_space == RDP_SPACE_HOST && from_space == RDP_SPACE_DEVICE)
        move_through_pinned(combiner, to, to_space, from, from_space, count * combiner->size);
    else
        rdp_move(combiner, to, to_space, from, from_space, count * combiner->size);
}
