/* Device operands are combined where they are. The others go through device buffers a chunk at a
 * time, on lanes that take turns, so that one chunk's copies overlap another's kernel. */
#include "devices/combine.h"
#include "devices/fields.h"
#include "devices/scratch.h"
#include "devices/staging.h"

#include <stdio.h>
#include <string.h>

enum { IN, INOUT, OPERANDS };
enum { LANES = 3 };

struct operand {
    char *bytes;
    rdp_space space;
    bool in_place; /* the kernel can use it where it is */
};

struct job {
    const rdp_binding *binding;
    const rdp_kernel *kernel;
    struct operand operands[OPERANDS];
    size_t count;
    rdp_margins margins;
    const rdp_typemap *fields; /* NULL if the datatype has every byte of an element */
    size_t step;               /* elements that a lane holds of each operand */
    bool overlaps;             /* lanes have their own queues, and pinned memory */
    bool begun;                /* inout may have changed */
};

/* Elements from the operands' byte `start` on, of whose bytes only [first, end) exist. */
struct chunk {
    size_t start, count, first, end;
};

struct lane {
    rdp_scratch *device[OPERANDS], *pinned[OPERANDS];
    void *queue;
    bool busy;
    struct chunk chunk;
};

static int fold(struct job *job, void *queue, const void *in, void *inout, size_t count)
{
    const rdp_binding *binding = job->binding;
    const void *sources[] = {in, inout};
    int status = binding->backend->fold(binding->index, queue, binding->program, job->kernel,
                                        sources, 2, inout, count);
    job->begun |= !status;
    return status;
}

static size_t lane_bytes(const struct job *job)
{
    size_t alignment = job->kernel->descriptor.element_alignment;
    return job->step * job->kernel->element_size +
           (alignment > RDP_SCRATCH_ALIGNMENT ? alignment : 0);
}

static int equip(const struct job *job, struct lane *lane)
{
    int status = REDOP_SUCCESS;
    bool has_margins = job->margins.before || job->margins.after;
    for (int i = 0; i < OPERANDS && !status; i++) {
        if (job->operands[i].in_place && !has_margins)
            continue;
        status =
            rdp_scratch_take(job->binding, RDP_SPACE_DEVICE, lane_bytes(job), &lane->device[i]);
        bool pins = job->overlaps || (i == INOUT && job->fields);
        if (!status && pins && job->operands[i].space == RDP_SPACE_HOST)
            status =
                rdp_scratch_take(job->binding, RDP_SPACE_HOST, lane_bytes(job), &lane->pinned[i]);
    }
    lane->queue = job->binding->queue;
    rdp_scratch *owner = lane->device[IN] ? lane->device[IN] : lane->device[INOUT];
    if (!status && job->overlaps && owner) {
        status = rdp_scratch_make_queue(owner);
        lane->queue = owner->queue;
    }
    return status;
}

/* Queues the lane's chunk: copies in, the kernel, and the copy out. */
static int start(struct job *job, struct lane *lane)
{
    const rdp_backend *backend = job->binding->backend;
    const struct chunk *chunk = &lane->chunk;
    size_t bytes = chunk->end - chunk->first;
    bool whole = bytes == chunk->count * job->kernel->element_size;
    int index = job->binding->index, status = REDOP_SUCCESS;
    char *used[OPERANDS], *outside[OPERANDS] = {NULL, NULL};

    lane->busy = true;
    for (int i = 0; i < OPERANDS; i++) {
        const struct operand *operand = &job->operands[i];
        used[i] = operand->bytes + chunk->start;
        if (!lane->device[i] || (operand->in_place && whole))
            continue;
        outside[i] = used[i] + chunk->first;
        if (lane->pinned[i])
            outside[i] = memcpy(lane->pinned[i]->bytes + chunk->first, outside[i], bytes);
        used[i] = rdp_align_up(lane->device[i]->bytes, job->kernel->descriptor.element_alignment);
        status = backend->copy(index, lane->queue, used[i] + chunk->first, RDP_SPACE_DEVICE,
                               outside[i], operand->space, bytes);
        if (status)
            return status;
    }
    status = fold(job, lane->queue, used[IN], used[INOUT], chunk->count);
    if (status || !outside[INOUT])
        return status;
    const struct operand *inout = &job->operands[INOUT];
    if (job->fields && inout->space == RDP_SPACE_DEVICE)
        return rdp_copy_fields(job->binding, lane->queue, job->fields, inout->bytes + chunk->start,
                               RDP_SPACE_DEVICE, used[INOUT], RDP_SPACE_DEVICE, chunk->count);
    return backend->copy(index, lane->queue, outside[INOUT], inout->space,
                         used[INOUT] + chunk->first, RDP_SPACE_DEVICE, bytes);
}

static int finish(const struct job *job, struct lane *lane)
{
    if (!lane->busy)
        return REDOP_SUCCESS;
    lane->busy = false;
    const struct chunk *chunk = &lane->chunk;
    int status = job->binding->backend->wait(job->binding->index, lane->queue);
    if (status || !lane->pinned[INOUT])
        return status;
    char *inout = job->operands[INOUT].bytes + chunk->start;
    if (job->fields)
        rdp_typemap_copy(job->fields, inout, lane->pinned[INOUT]->bytes, chunk->count);
    else
        memcpy(inout, lane->pinned[INOUT]->bytes, chunk->end);
    return REDOP_SUCCESS;
}

/* After a failure, nothing may be left running on the caller's buffers. The first cause stands. */
static __attribute__((cold, noinline)) void abandon(const struct job *job, const struct lane *lanes,
                                                    int status)
{
    char cause[RDP_MESSAGE_SIZE];
    snprintf(cause, sizeof cause, "%s", redop_last_error());
    for (int i = 0; i < LANES; i++)
        if (lanes[i].busy && job->binding->backend->wait(job->binding->index, lanes[i].queue))
            redop_fail(status, "%s", cause);
}

static struct chunk chunk_at(const struct job *job, size_t done)
{
    size_t size = job->kernel->element_size, left = job->count - done;
    size_t first = done == 0 ? job->margins.before : 0;
    size_t count = left < job->step ? left : job->step;
    size_t end = count * size - (count == left ? job->margins.after : 0);
    return (struct chunk){done * size, count, first, end};
}

static int run_in_chunks(struct job *job)
{
    const rdp_binding *binding = job->binding;
    size_t fitting = RDP_CHUNK_BYTES / job->kernel->element_size;
    job->step = fitting == 0 ? 1 : fitting < job->count ? fitting : job->count;
    job->overlaps = !binding->backend->synchronous && fitting > 0 && job->count > fitting;
    size_t lane_count = job->overlaps ? LANES : 1;

    struct lane lanes[LANES] = {0};
    /* Host memory may be read at once, and the lanes have other queues. */
    int status = binding->backend->wait(binding->index, binding->queue);
    for (size_t i = 0; i < lane_count && i * job->step < job->count && !status; i++)
        status = equip(job, &lanes[i]);
    for (size_t done = 0, turn = 0; done < job->count && !status; turn++) {
        struct lane *lane = &lanes[turn % lane_count];
        status = finish(job, lane);
        lane->chunk = chunk_at(job, done);
        done += lane->chunk.count;
        if (!status)
            status = start(job, lane);
    }
    for (size_t i = 0; i < lane_count && !status; i++)
        status = finish(job, &lanes[i]);
    if (status)
        abandon(job, lanes, status);

    /* In reverse, so that the next call finds the same buffers, with their queues. */
    for (size_t i = lane_count; i-- > 0;) {
        for (int j = OPERANDS - 1; j >= 0; j--) {
            rdp_scratch_give_back(lanes[i].pinned[j]);
            rdp_scratch_give_back(lanes[i].device[j]);
        }
    }
    return status;
}

static int examine(const struct job *job, const void *bytes, struct operand *operand)
{
    size_t existing =
        job->count * job->kernel->element_size - job->margins.before - job->margins.after;
    operand->bytes = (char *)bytes;
    int status = job->binding->backend->locate(
        job->binding->index, operand->bytes + job->margins.before, existing, &operand->space);
    operand->in_place = !status && operand->space == RDP_SPACE_DEVICE &&
                        (uintptr_t)bytes % job->kernel->descriptor.element_alignment == 0;
    return status;
}

static int run(struct job *job, const void *in, void *inout)
{
    int status = examine(job, in, &job->operands[IN]);
    if (!status)
        status = examine(job, inout, &job->operands[INOUT]);
    if (status)
        return status;
    if (in == inout && !rdp_kernel_by_value(job->kernel))
        job->operands[IN].in_place = false;
    /* A kernel may store whole elements, and the holes are the program's. */
    if (job->fields)
        job->operands[INOUT].in_place = false;

    if (!job->operands[IN].in_place || !job->operands[INOUT].in_place)
        return run_in_chunks(job);
    const rdp_binding *binding = job->binding;
    status = fold(job, binding->queue, in, inout, job->count);
    return status ? status : binding->backend->wait(binding->index, binding->queue);
}

int rdp_combine_bound(const redop_op *op, const void *in, void *inout, size_t count,
                      MPI_Datatype type)
{
    if (!op->binding->combines)
        return rdp_combine_staged(op, in, inout, count, type);
    struct job job = {.binding = op->binding, .kernel = op->kernel, .count = count};
    int status = rdp_kernel_accept(op, type, &job.margins);
    if (status || count == 0)
        return status;
    const rdp_typemap *map = NULL;
    if (type != op->kernel->whole_type)
        status = rdp_typemap_hold(type, &map);
    if (status)
        return status;
    job.fields = map && !rdp_layout_is_dense(&map->layout) ? map : NULL;
    status = run(&job, in, inout);
    rdp_typemap_release(map);
    if (status == REDOP_ERR_NO_MEMORY && !job.begun)
        return rdp_combine_staged(op, in, inout, count, type);
    return status;
}
