#include "coll/dispatch.h"
#include "coll/arguments.h"
#include "coll/cluster.h"

#include <stdio.h>

bool rdp_has_fast_path(const rdp_context *context, const rdp_call *call, const rdp_element *element)
{
    if (!context->fast || element->size == 0)
        return false;
    /* On one node a scatter needs room in a slot for an element for each rank. */
    return call->collective != RDP_REDUCE_SCATTER_BLOCK || context->cluster ||
           element->size * (size_t)context->size <= rdp_ring_slot_bytes(context->size);
}

void rdp_describe(rdp_context *context, const rdp_call *call, int node, int network, int members)
{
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
                 rdp_network_algorithm_names[network], members);
    fprintf(stderr, "%s: %lld elements on %d ranks: %s\n", rdp_collective_name(call->collective),
            (long long)call->count, context->size,
            *way           ? way
            : members == 1 ? "a copy"
                           : "the MPI's own collective");
}

static void locate_buffers(const rdp_job *job, size_t input_bytes)
{
    rdp_folder *folder = job->folder;
    const rdp_binding *binding = folder->op->binding;
    rdp_space in = RDP_SPACE_HOST, out = RDP_SPACE_HOST;
    int status = binding->backend->locate(binding->index, job->in, input_bytes, &in);
    if (!status && job->out)
        status =
            binding->backend->locate(binding->index, job->out, job->count * folder->size, &out);
    /* After a failure, copies by way of the device do nothing, and the buffers stay untouched. */
    folder->on_device = status || in == RDP_SPACE_DEVICE || out == RDP_SPACE_DEVICE;
    if (folder->on_device || binding->combines)
        folder->loop = NULL;
    /* The caller's stream may still be writing to host memory too. */
    if (!status && binding->queue)
        status = binding->backend->wait(binding->index, binding->queue);
    rdp_folder_note(folder, status);
}

static rdp_node_algorithm reduce_on_node(rdp_context *context, rdp_job *job)
{
    size_t size = job->folder->size;
    if (job->count * size >= RDP_OFFER_BYTES && rdp_node_try_in_place(&context->node, job))
        return RDP_NODE_IN_PLACE;
    rdp_node_plan *plan = &context->last_plan;
    if (plan->count != job->count || plan->size != size || plan->collective != job->collective) {
        *plan = (rdp_node_plan){job->collective, job->count, size, 0, 0};
        rdp_plan_node(plan, context->size, context->tuning.node_algorithm);
    }
    job->chunk = plan->chunk;
    rdp_node_run(&context->node, job, plan->algorithm);
    return plan->algorithm;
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
    if (op->binding) {
        int blocks = call->collective == RDP_REDUCE_SCATTER_BLOCK ? context->size : 1;
        locate_buffers(&job, job.count * folder.size * (size_t)blocks);
    }

    rdp_route route = {-1, -1, 1};
    if (context->cluster)
        route = rdp_cluster_reduce(context, &job);
    else if (context->size > 1)
        route.node = reduce_on_node(context, &job);
    else
        rdp_fold(&folder, &job.in, 1, job.out, job.count);
    if (context->tuning.verbose)
        rdp_describe(context, call, route.node, route.network, route.members);

    if (folder.spoiled && !folder.status && job.out)
        return RDP_FAIL(REDOP_ERR_OP, "%s: the op failed on another rank, so the result is wrong",
                        rdp_collective_name(call->collective));
    return folder.status;
}
