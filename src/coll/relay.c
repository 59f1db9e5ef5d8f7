/* Slice r of a rank's buffer holds its input for rank r, and its own slice holds its result. So a
 * chunk needs two barriers: the inputs are free once the results are ready, and the results once
 * the next inputs are. */
#include "coll/relay_buffers.h"

static void queue_copy(rdp_folder *folder, char *to, rdp_space to_space, const char *from,
                       size_t bytes)
{
    const rdp_binding *binding = folder->op->binding;
    if (!folder->spoiled && bytes > 0)
        rdp_folder_note(folder, binding->backend->copy(binding->index, binding->queue, to, to_space,
                                                       from, RDP_SPACE_DEVICE, bytes));
}

static void finish_queued_work(rdp_folder *folder)
{
    rdp_folder_wait(folder, folder->op->binding->queue);
}

static void meet(rdp_node *node, rdp_folder *folder)
{
    finish_queued_work(folder);
    rdp_node_barrier(node, folder);
}

/* The last sources go first, and each later launch takes the result so far as its last. */
static void queue_fold(rdp_folder *folder, const char **sources, int n, char *out, size_t count)
{
    const rdp_binding *binding = folder->op->binding;
    while (n > 1 && count > 0 && !folder->spoiled) {
        int first = n > RDP_MAX_SOURCES ? n - RDP_MAX_SOURCES : 0;
        rdp_folder_note(folder, binding->backend->fold(binding->index, binding->queue,
                                                       binding->program, folder->op->kernel,
                                                       (const void *const *)sources + first,
                                                       n - first, out, count));
        sources[first] = out;
        n = first + 1;
    }
}

static rdp_space space_of_result(const rdp_job *job, size_t bytes)
{
    const rdp_binding *binding = job->folder->op->binding;
    rdp_space space = RDP_SPACE_DEVICE;
    if (job->out && !job->folder->spoiled)
        rdp_folder_note(job->folder,
                        binding->backend->locate(binding->index, job->out, bytes, &space));
    return space;
}

void rdp_relay_reduce(rdp_node *node, const rdp_job *any_job)
{
    const struct rdp_relay_buffer *buffers = node->relay->buffers;
    rdp_folder *folder = any_job->folder;
    int own_rank = node->ring.rank, ranks = node->ring.size;
    size_t size = folder->size, stride = rdp_relay_stride(ranks), own = (size_t)own_rank * stride;
    rdp_job job = *any_job;
    job.chunk = stride / size;
    rdp_space out_space = space_of_result(&job, job.count * size);

    size_t length;
    for (size_t chunk = 0; (length = rdp_slice_length(&job, ranks, chunk)) > 0; chunk++) {
        for (int rank = 0; rank < ranks; rank++) {
            rdp_slice slice = rdp_slice_of(&job, ranks, chunk, length, rank);
            node->sources[rank] = rank == own_rank ? job.in + slice.in : buffers[rank].bytes + own;
            if (rank != own_rank)
                queue_copy(folder, buffers[own_rank].bytes + (size_t)rank * stride,
                           RDP_SPACE_DEVICE, job.in + slice.in, slice.count * size);
        }
        meet(node, folder);
        queue_fold(folder, node->sources, ranks, buffers[own_rank].bytes + own,
                   rdp_slice_of(&job, ranks, chunk, length, own_rank).count);
        meet(node, folder);
        for (int rank = 0; rank < ranks && job.out; rank++) {
            rdp_slice slice = rdp_slice_of(&job, ranks, chunk, length, rank);
            if (rank == own_rank || job.collective != RDP_REDUCE_SCATTER_BLOCK)
                queue_copy(folder, job.out + slice.out, out_space,
                           buffers[rank].bytes + (size_t)rank * stride, slice.count * size);
        }
    }
    finish_queued_work(folder);
}

void rdp_relay_broadcast(rdp_node *node, const rdp_job *job, size_t first, size_t end)
{
    rdp_folder *folder = job->folder;
    size_t size = folder->size;
    char *room = node->relay->buffers[job->root].bytes + RDP_RELAY_SLICES_BYTES;
    if (node->ring.rank == job->root)
        queue_copy(folder, room, RDP_SPACE_DEVICE, job->in, job->count * size);
    meet(node, folder);
    if (node->ring.rank != job->root)
        queue_copy(folder, job->out, space_of_result(job, (end - first) * size),
                   room + first * size, (end - first) * size);
    meet(node, folder);
}
