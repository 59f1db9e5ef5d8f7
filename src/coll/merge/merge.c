#include "coll/merge/merge.h"
#include "coll/merge/short.h"
#include "coll/merge/survey.h"
#include "coll/merge/walk.h"

/* A longer keyed input is worth the survey. */
enum { MOST_UNCUT_BYTES = 32 << 10 };

/* A rank's input in one segment. On a node a segment stays in the cache. */
enum { NODE_SEGMENT_BYTES = 64 << 10, NETWORK_SEGMENT_BYTES = 1 << 20 };

enum { SAMPLES_FOR_A_RANGE = 4, MAX_RANGES = RDP_MAX_SAMPLES / SAMPLES_FOR_A_RANGE };

static void keep_whole(rdp_merger *merger)
{
    if (merger->value.bytes != merger->own->bytes) {
        rdp_merge_append(merger, merger->result, merger->value);
        return;
    }
    redop_output *unused = merger->result;
    merger->result = merger->own;
    merger->own = unused;
}

/* Segments are about equal, so those that are done foretell the result's size. */
static void keep_segment(rdp_merger *merger, size_t start, size_t done, size_t segments)
{
    redop_output *result = merger->result;
    if (result->size == start)
        rdp_merge_append(merger, result, merger->value);
    size_t foretold = result->size / done * segments;
    if (foretold > result->capacity && !rdp_merge_damage(merger))
        rdp_output_reserve(result, foretold + foretold / 8);
}

/* The value is a survey. The segments depend on the header alone, which damage leaves intact. */
static void merge_by_ranges(rdp_merger *merger, int root, bool keeps)
{
    const rdp_team *team = merger->engine->team;
    const rdp_keys *keys = &merger->op->keys;
    size_t ranges = rdp_min((size_t)team->size, MAX_RANGES);
    size_t each = team->connection.channel ? NETWORK_SEGMENT_BYTES : NODE_SEGMENT_BYTES;
    size_t segments = rdp_min(rdp_divide_up(merger->header.long_bytes, (size_t)team->size * each),
                              MAX_RANGES / ranges);
    uint64_t splitters[MAX_RANGES];
    rdp_survey_split(rdp_merge_damage(merger) ? (rdp_bytes){"", 0} : merger->value,
                     segments * ranges, splitters);
    merger->header.long_bytes = 0;
    rdp_plan plan;
    rdp_merge_plan(merger, RDP_MERGE_BY_RANGES, root, &plan);
    rdp_bytes left = merger->input;
    for (size_t done = 1; done <= segments; done++) {
        size_t bytes =
            done < segments ? rdp_bytes_below(keys, left, splitters[done * ranges]) : left.size;
        size_t offset = merger->input.size - left.size, start = merger->result->size;
        if (!rdp_merge_damage(merger))
            rdp_merge_note(merger, rdp_keys_check(rdp_merge_caller(merger), keys,
                                                  merger->input.bytes, offset, offset + bytes));
        merger->value = (rdp_bytes){left.bytes, bytes};
        merger->splitters = splitters + (done - 1) * ranges;
        rdp_merge_walk_ranges(merger, &plan, ranges, root);
        if (keeps)
            keep_segment(merger, start, done, segments);
        left = (rdp_bytes){left.bytes + bytes, left.size - bytes};
    }
    merger->splitters = NULL;
}

/* Every rank has to learn whether any input is long. If none is, that walk gives the result. */
static void merge_keyed(rdp_merger *merger, int root, bool keeps)
{
    if (merger->input.size > MOST_UNCUT_BYTES && merger->engine->team->size > 1) {
        merger->header.long_bytes = merger->input.size;
        rdp_survey_take(merger, merger->input, merger->own);
        merger->value = rdp_output_bytes(merger->own);
    } else {
        rdp_merge_note(merger, rdp_keys_check(rdp_merge_caller(merger), &merger->op->keys,
                                              merger->input.bytes, 0, merger->input.size));
    }
    rdp_merge_walk_whole(merger, RDP_EVERYONE, 0);
    if (merger->header.long_bytes && !(rdp_merge_damage(merger) & RDP_MISMATCHED))
        merge_by_ranges(merger, root, keeps);
    else if (keeps)
        keep_whole(merger);
}

/* The size and count stand for the rest of what the ranks' ops must have in common. */
static rdp_shape shape_of(const rdp_call *call)
{
    const redop_op *op = call->op;
    return (rdp_shape){call->collective,
                       call->root,
                       op->commutes,
                       op->keys.entry_size,
                       op->keys.bias | op->is_pure,
                       NULL};
}

/* Field by field, since the loans are large and seldom used. */
static void open_merger(rdp_merger *merger, rdp_team *team, const rdp_call *call)
{
    const redop_op *op = call->op;
    rdp_job *job = &merger->job;
    job->shape = shape_of(call);
    job->inputs = job->shape.size ? (size_t)call->count / job->shape.size : 0;
    rdp_combiner_open(&job->combiner, op, MPI_BYTE, &(rdp_element){0}, 1);
    merger->engine = rdp_engine_of(team);
    merger->op = op;
    merger->input = (rdp_bytes){call->count ? call->send : "", (size_t)call->count};
    merger->header = (rdp_merge_header){0};
    merger->splitters = NULL;
    redop_output **roles[] = {&merger->own,    &merger->next,    &merger->partial,
                              &merger->merged, &merger->fetched, &merger->result};
#pragma GCC unroll 6
    for (int i = 0; i < RDP_MERGE_BUFFERS; i++)
        *(*roles[i] = &merger->buffers[i]) = (redop_output){0};
    merger->round = merger->walks = merger->loan_count = 0;
    merger->read_rounds = merger->offered_rounds = 0;
    merger->stream_count = 0;
    job->signature = rdp_signature(&job->shape, 0, 0);
    rdp_engine_take(merger->engine, job);
}

static int close_merger(rdp_merger *merger, bool keeps, redop_output *result)
{
    rdp_combiner *combiner = &merger->job.combiner;
    for (redop_output *each = merger->buffers; each < merger->buffers + RDP_MERGE_BUFFERS; each++)
        if (each->bytes && each != merger->result)
            free(each->bytes);
    *result = *merger->result;
    if (!combiner->damage)
        return REDOP_SUCCESS;
    rdp_output_free(result);
    if (!combiner->status && combiner->damage == RDP_SPOILED && keeps)
        return rdp_merge_failure_elsewhere(rdp_merge_caller(merger), merger->header.cause,
                                           merger->header.culprit);
    return rdp_combiner_close(combiner, rdp_merge_caller(merger), keeps);
}

static __attribute__((noinline)) int finish(rdp_team *team, const rdp_call *call,
                                            rdp_head_start start, redop_output *result)
{
    rdp_merger merger;
    open_merger(&merger, team, call);
    size_t entry_size = call->op->keys.entry_size;
    size_t alignment =
        entry_size % _Alignof(max_align_t) ? sizeof(uint64_t) : _Alignof(max_align_t);
    redop_output aligned = {0};
    if (merger.input.size && (uintptr_t)merger.input.bytes & (alignment - 1)) {
        rdp_merge_append(&merger, &aligned, merger.input);
        merger.input = aligned.bytes ? rdp_output_bytes(&aligned) : merger.input;
    }
    *merger.own = *result;
    merger.value = result->bytes ? rdp_output_bytes(result) : merger.input;
    rdp_merge_note(&merger, start.status);
    bool keeps = rdp_merge_has_result(call, team->rank);
    int root = call->collective == RDP_REDUCEV ? call->root : RDP_EVERYONE;
    if (entry_size) {
        merge_keyed(&merger, root, keeps);
    } else {
        rdp_merge_walk_whole(&merger, root, start.half_steps);
        if (keeps)
            keep_whole(&merger);
    }
    if (team->ring)
        rdp_merge_leave_ring(&merger);
    rdp_output_free(&aligned);
    if (merger.job.combiner.status == REDOP_ERR_MPI)
        PMPI_Comm_call_errhandler(call->comm, MPI_ERR_OTHER);
    return close_merger(&merger, keeps, result);
}

int rdp_merge(rdp_team *team, const rdp_call *call, redop_output *result)
{
    for (rdp_patience patience = {0, 0};
         atomic_load_explicit(&team->pending, memory_order_acquire) > 0;)
        rdp_idle(&patience, true);
    rdp_shape shape = shape_of(call);
    uint64_t signature = rdp_signature(&shape, 0, 0);
    rdp_engine_begin(team, signature);
    rdp_head_start start = {0, REDOP_SUCCESS};
    *result = (redop_output){0};
    if (!rdp_short_merge(team, call, signature, result, &start))
        return finish(team, call, start, result);
    rdp_ring_end(team->ring);
    if (!rdp_merge_has_result(call, team->rank))
        rdp_output_free(result);
    return REDOP_SUCCESS;
}
