#include "coll/dispatch.h"
#include "coll/arguments.h"
#include "coll/cluster.h"
#include "coll/padded.h"
#include "coll/relay.h"
#include "devices/scratch.h"

#include <stdio.h>

bool rdp_has_fast_path(const rdp_context *context, const rdp_call *call, const rdp_element *element)
{
    if (!context->fast || element->size == 0)
        return false;
    /* A rank alone has no buffers. A scatter needs room in them for an element for each rank. */
    if (element->padded && context->size == 1)
        return false;
    if (call->collective != RDP_REDUCE_SCATTER_BLOCK)
        return true;
    size_t row = element->size * (size_t)context->size;
    return (context->cluster || row <= rdp_ring_slot_bytes(context->size)) &&
           (!element->padded || row <= RDP_PADDED_PIECE_BYTES);
}

void rdp_describe(rdp_context *context, const rdp_call *call, const rdp_route *route)
{
    int node = route && context->size > 1 ? route->node : -1;
    int network = route && context->size > 1 ? route->network : -1;
    uint64_t summary = (uint64_t)call->count << 16 | (uint64_t)call->collective << 8 |
                       (uint64_t)(node + 1) << 4 | (uint64_t)(network + 1);
    if (context->rank != 0 || summary == context->last_described)
        return;
    context->last_described = summary;
    char way[128] = "";
    if (node >= 0)
        snprintf(way, sizeof way, "node: %s%s", rdp_node_algorithm_names[node],
                 network >= 0 ? ", " : "");
    if (network >= 0)
        snprintf(way + strlen(way), sizeof way - strlen(way), "network: %s among %d",
                 rdp_network_algorithm_names[network], route->members);
    fprintf(stderr, "%s: %lld elements on %d ranks: %s\n", rdp_collective_name(call->collective),
            (long long)call->count, context->size,
            *way    ? way
            : route ? "a copy"
                    : "the MPI's own collective");
}

static void locate_buffers(const rdp_job *job, int blocks, rdp_margins margins)
{
    rdp_folder *folder = job->folder;
    const rdp_binding *binding = folder->op->binding;
    const rdp_backend *backend = binding->backend;
    size_t bytes = job->count * folder->size, absent = margins.before + margins.after;
    rdp_space in = RDP_SPACE_HOST, out = RDP_SPACE_HOST;
    int status = backend->locate(binding->index, job->in + margins.before,
                                 bytes * (size_t)blocks - absent, &in);
    if (!status && job->out)
        status = backend->locate(binding->index, job->out + margins.before, bytes - absent, &out);
    rdp_folder_note(folder, status);
    /* After a failure, copies by way of the device do nothing, and the buffers stay untouched. */
    folder->on_device = status || in == RDP_SPACE_DEVICE || out == RDP_SPACE_DEVICE;
    if (folder->on_device || binding->combines)
        folder->loop = NULL;
    const rdp_kernel *kernel = binding->combines ? folder->op->kernel : NULL;
    if (kernel && backend->export_memory && (status || in == RDP_SPACE_DEVICE)) {
        size_t alignment = kernel->descriptor.element_alignment;
        folder->resident =
            (uintptr_t)job->in % alignment == 0 && alignment <= RDP_SCRATCH_ALIGNMENT;
    }
    /* The caller's queue may still be writing to host memory too. */
    rdp_folder_wait(folder, binding->queue);
}

static rdp_node_algorithm reduce_on_node(rdp_context *context, rdp_job *job)
{
    size_t size = job->folder->size;
    if (job->count * size >= RDP_OFFER_BYTES) {
        if (!rdp_relay_suits(&context->node, job)) {
            if (rdp_node_try_in_place(&context->node, job))
                return RDP_NODE_IN_PLACE;
        } else if (rdp_relay_join(&context->node, job->folder)) {
            rdp_relay_reduce(&context->node, job);
            return RDP_NODE_DEVICE;
        }
    }
    rdp_node_plan *plan = &context->last_plan;
    if (plan->count != job->count || plan->size != size || plan->collective != job->collective) {
        *plan = (rdp_node_plan){job->collective, job->count, size, 0, 0};
        rdp_plan_node(plan, context->size, context->tuning.node_algorithm);
    }
    job->chunk = plan->chunk;
    rdp_node_run(&context->node, job, plan->algorithm);
    return plan->algorithm;
}

static void reduce_dense(rdp_context *context, rdp_job *job)
{
    if (context->cluster)
        context->last_route = rdp_cluster_reduce(context, job);
    else if (context->size > 1)
        context->last_route = (rdp_route){reduce_on_node(context, job), -1, 1};
    else
        rdp_fold(job->folder, &job->in, 1, job->out, job->count);
}

int rdp_run_fast_path(rdp_context *context, const rdp_call *call, const rdp_element *element)
{
    const redop_op *op = call->op;
    rdp_folder folder = {.op = op,
                         .type = call->type,
                         .size = element->size,
                         .loop = element->loop,
                         .state = op->kernel ? op->kernel->state : NULL,
                         .misalignment = element->misalignment,
                         .scratch = context->scratch};
    rdp_job job = {.collective = call->collective,
                   .root = call->root,
                   .in = call->send == MPI_IN_PLACE ? call->recv : call->send,
                   .out = rdp_call_has_result(call, context->rank, false) ? call->recv : NULL,
                   .count = (size_t)call->count,
                   .folder = &folder};
    if (op->binding)
        locate_buffers(&job, call->collective == RDP_REDUCE_SCATTER_BLOCK ? context->size : 1,
                       element->margins);
    if (element->padded)
        rdp_padded_reduce(context, &job, element->margins, reduce_dense);
    else
        reduce_dense(context, &job);
    if (context->tuning.verbose)
        rdp_describe(context, call, &context->last_route);

    if (folder.spoiled && !folder.status && (job.out || op->binding))
        return RDP_FAIL(REDOP_ERR_OP, "%s: the op failed on another rank, so the result is wrong",
                        rdp_collective_name(call->collective));
    return folder.status;
}
