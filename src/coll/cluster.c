#include "coll/cluster.h"
#include "coll/lanes_device.h"
#include "coll/relay.h"
#include "devices/scratch.h"

_Static_assert((int)RDP_LANE_BYTES <= RDP_RELAY_BROADCAST_BYTES, "a segment is one broadcast");

/* A run of the input, and where its result goes. */
struct segment {
    size_t first, count;
    int root;   /* a rank, or negative for all */
    int leader; /* the place of the rank that acts for this node */
};

struct run {
    rdp_context *context;
    const rdp_job *job;
    rdp_node *node; /* NULL if this rank acts alone */
    bool by_relay;  /* the node's ranks all have their data on devices */
    bool by_node;   /* the network stage's members are nodes, not ranks */
    size_t total;   /* elements of input */
    size_t length;  /* of a full segment */
    rdp_route route;
    rdp_lanes lanes;
    struct segment segments[RDP_LANE_COUNT];
};

/* A scatter of long blocks is a reduce to each rank in turn. Short blocks share a segment, which
 * goes to all. */
static struct segment segment_at(const struct run *run, size_t first)
{
    const rdp_job *job = run->job;
    const rdp_cluster *cluster = run->context->cluster;
    struct segment segment = {first, rdp_min(run->length, run->total - first), -1, 0};
    if (job->collective == RDP_REDUCE) {
        segment.root = job->root;
    } else if (job->collective == RDP_REDUCE_SCATTER_BLOCK && job->count >= run->length / 4) {
        segment.root = (int)(first / job->count);
        segment.count = rdp_min(segment.count, job->count - first % job->count);
    }
    if (run->node && segment.root >= 0 && cluster->node_of[segment.root] == cluster->nodes.member)
        segment.leader = cluster->place_of[segment.root];
    return segment;
}

static bool leads(const struct run *run, const struct segment *segment)
{
    return !run->node || run->node->ring.rank == segment->leader;
}

static void reduce_on_node(struct run *run, const struct segment *segment, const char *in,
                           char *out)
{
    rdp_folder *folder = run->job->folder;
    rdp_node_plan plan = {RDP_REDUCE, segment->count, folder->size, 0, 0};
    rdp_plan_node(&plan, run->node->ring.size, run->context->tuning.node_algorithm);
    rdp_job job = {RDP_REDUCE,     segment->leader, in,     out,
                   segment->count, plan.chunk,      folder, {0, 0}};
    size_t bytes = segment->count * folder->size;
    if (bytes >= RDP_OFFER_BYTES && in != out && !folder->on_device)
        job.lent = rdp_place_of(&run->node->views, in, bytes);
    if (run->by_relay)
        rdp_relay_reduce(run->node, &job);
    else
        rdp_node_run(run->node, &job, plan.algorithm);
    if (segment->first == 0)
        run->route.node = run->by_relay ? RDP_NODE_DEVICE : (int)plan.algorithm;
}

static void place_buffers(struct run *run, int index)
{
    const rdp_job *job = run->job;
    rdp_lane *lane = &run->lanes.lanes[index];
    const rdp_scratch *borrowed = lane->device ? lane->device : lane->staging;
    char *own = run->context->cluster->buffers + (size_t)index * RDP_LANE_BYTES;
    size_t bytes = run->lanes.segment_bytes;
    /* A scatter's result may overlap input that earlier segments are still sending. */
    if (job->out && job->collective != RDP_REDUCE_SCATTER_BLOCK && !job->folder->on_device) {
        lane->work = job->out + run->segments[index].first * job->folder->size;
        lane->incoming = own;
    } else {
        lane->work = borrowed ? borrowed->bytes : own;
        /* A rank that failed to borrow is spoiled, and needs only somewhere to receive. */
        lane->incoming = borrowed || 2 * bytes <= RDP_LANE_BYTES ? lane->work + bytes : own;
    }
}

static void start(struct run *run, int index)
{
    const rdp_job *job = run->job;
    const rdp_cluster *cluster = run->context->cluster;
    const struct segment *segment = &run->segments[index];
    rdp_lane *lane = &run->lanes.lanes[index];
    rdp_folder *folder = job->folder;
    size_t offset = segment->first * folder->size;

    place_buffers(run, index);
    lane->data = job->in + offset;
    if (run->node) {
        reduce_on_node(run, segment, lane->data, leads(run, segment) ? lane->work : NULL);
        lane->data = lane->work;
    } else if (folder->on_device) {
        rdp_copy(folder, lane->work, lane->data, segment->count * folder->size);
        lane->data = lane->work;
    }
    if (!leads(run, segment))
        return;
    lane->count = segment->count;
    lane->root_rank = segment->root;
    lane->root =
        segment->root >= 0 && run->by_node ? cluster->node_of[segment->root] : segment->root;
    rdp_lane_start(&run->lanes, lane);
}

static void finish(struct run *run, int index)
{
    const rdp_job *job = run->job;
    const struct segment *segment = &run->segments[index];
    rdp_lane *lane = &run->lanes.lanes[index];
    size_t size = job->folder->size;
    rdp_lane_finish(&run->lanes, lane);

    /* The part of the segment that this rank keeps, and where. */
    size_t kept_first =
        job->collective == RDP_REDUCE_SCATTER_BLOCK ? (size_t)run->context->rank * job->count : 0;
    size_t from = kept_first > segment->first ? kept_first : segment->first;
    size_t to = rdp_min(kept_first + job->count, segment->first + segment->count);
    char *out = job->out && from < to ? job->out + (from - kept_first) * size : NULL;
    size_t first = out ? from - segment->first : 0, end = out ? to - segment->first : 0;

    if (run->node && segment->root < 0) {
        rdp_job down = {.root = segment->leader,
                        .in = lane->work,
                        .out = out,
                        .count = segment->count,
                        .chunk = rdp_pipeline_chunk(segment->count, size, run->node->ring.size),
                        .folder = job->folder};
        if (run->by_relay)
            rdp_relay_broadcast(run->node, &down, first, end);
        else
            rdp_node_broadcast(run->node, &down, first, end);
    }
    if (out && leads(run, segment) && out != lane->work + first * size)
        rdp_copy(job->folder, out, lane->work + first * size, (end - first) * size);
}

static void prepare_devices(struct run *run)
{
    rdp_folder *folder = run->job->folder;
    if (folder->on_device)
        rdp_lanes_equip(&run->lanes, segment_at(run, 0).count == run->total ? 1 : RDP_LANE_COUNT);
    if (!run->node || run->total * folder->size < RDP_OFFER_BYTES)
        return;
    if (rdp_relay_suits(run->node, run->job))
        run->by_relay = rdp_relay_join(run->node, folder);
    else
        rdp_node_compare_offers(run->node, &(rdp_offer){.kind = RDP_OFFER_NOTHING});
}

rdp_route rdp_cluster_reduce(rdp_context *context, const rdp_job *job)
{
    rdp_cluster *cluster = context->cluster;
    bool scatters = job->collective == RDP_REDUCE_SCATTER_BLOCK;
    /* Nodes whose ranks interleave would combine out of order, so then every rank is a member. */
    bool by_node = cluster->in_order || job->folder->op->commutes;
    struct run run = {
        .context = context,
        .job = job,
        .node = by_node && context->node.ring.size > 1 ? &context->node : NULL,
        .by_node = by_node,
        .total = job->count * (size_t)(scatters ? context->size : 1),
        .length =
            (size_t)RDP_LANE_BYTES / (job->collective == RDP_ALLREDUCE ? 1 : 2) / job->folder->size,
        .lanes = {.comm = cluster->comm,
                  .team = by_node ? &cluster->nodes : &cluster->ranks,
                  .ranks = by_node ? cluster->leaders : NULL,
                  .folder = job->folder,
                  .idler = &context->idler},
    };
    struct segment opening = segment_at(&run, 0);
    run.lanes.algorithm = rdp_plan_network(opening.root < 0, opening.count * job->folder->size,
                                           run.lanes.team->size, context->tuning.network_algorithm);
    /* Whole pages keep the second half of a buffer aligned for any element. */
    size_t longest = rdp_min(run.length, run.total) * job->folder->size;
    run.lanes.segment_bytes = (longest + 4095) / 4096 * 4096;
    run.route = (rdp_route){-1, run.lanes.algorithm, run.lanes.team->size};

    prepare_devices(&run);

    size_t started = 0, finished = 0;
    for (size_t next = 0; next < run.total || finished < started;) {
        if (next < run.total && started - finished < RDP_LANE_COUNT) {
            int index = (int)(started++ % RDP_LANE_COUNT);
            run.segments[index] = segment_at(&run, next);
            next += run.segments[index].count;
            start(&run, index);
        } else {
            finish(&run, (int)(finished++ % RDP_LANE_COUNT));
        }
    }
    if (job->folder->on_device)
        rdp_lanes_unequip(&run.lanes);
    return run.route;
}
