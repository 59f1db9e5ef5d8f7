#include "coll/engine/records.h"
#include "coll/engine/fold.h"

#include <stdlib.h>

enum { USUAL_BYTES = 16 << 10, MOST_BYTES = 1 << 30, ALIGNMENT = 64 };

struct label {
    uint64_t signature;
    uint32_t count, damage;
};

/* The two groups pass different roots, and to a scatter different counts. */
static uint64_t signature_between_groups(const rdp_job *job)
{
    rdp_shape shape = job->shape;
    shape.root = 0;
    shape.count = rdp_scatters(shape.collective) ? job->inputs : shape.count;
    shape.starts = NULL;
    return rdp_signature(&shape, job->combiner.element.layout, 0);
}

static size_t count_of_block(const rdp_records *records, int block)
{
    const rdp_shape *shape = &records->job->shape;
    return rdp_scatters(shape->collective) ? rdp_block_count(shape, block) : shape->count;
}

size_t rdp_records_in_block(const rdp_records *records, int block)
{
    return rdp_divide_up(count_of_block(records, block), records->length);
}

static char *allocate(const rdp_records *records, size_t count)
{
    size_t bytes;
    if (__builtin_mul_overflow(count, records->bytes, &bytes) || bytes > PTRDIFF_MAX)
        return NULL;
    return aligned_alloc(ALIGNMENT, bytes / ALIGNMENT * ALIGNMENT + ALIGNMENT);
}

int rdp_records_open(rdp_records *records, rdp_job *job, const rdp_team *team)
{
    const rdp_shape *shape = &job->shape;
    bool scatters = rdp_scatters(shape->collective);
    size_t size = rdp_max(shape->size, 1), count = rdp_max(shape->count, 1);
    size_t most = rdp_max((job->combiner.element.is_foreign ? MOST_BYTES : USUAL_BYTES) / size, 1);
    *records = (rdp_records){
        .job = job,
        .rank = team->rank,
        .blocks = scatters ? team->size : 1,
        .signature = team->inter ? signature_between_groups(job) : job->signature,
        /* Two groups' blocks end in different places. */
        .length = team->inter && scatters ? 1 : rdp_divide_up(count, rdp_divide_up(count, most)),
        .label_bytes = rdp_max(sizeof(struct label), rdp_min(size & -size, ALIGNMENT))};
    records->bytes =
        records->label_bytes +
        rdp_divide_up(records->length * size, records->label_bytes) * records->label_bytes;
    for (int block = 0; block < records->blocks && job->inputs > 0; block++)
        records->in_count += rdp_records_in_block(records, block);
    records->out_count = rdp_divide_up(job->outputs, records->length);
    if (records->bytes > INT32_MAX || records->in_count > INT32_MAX)
        return RDP_FAIL(REDOP_ERR_LIMIT,
                        "%s: the MPI's own collective is needed here, and it takes at most %d "
                        "elements of at most 2 GiB",
                        rdp_collective_name(shape->collective), INT32_MAX);
    records->in = allocate(records, records->in_count);
    bool in_place = shape->collective == RDP_ALLREDUCE && !team->inter;
    records->out = in_place ? records->in : allocate(records, records->out_count);
    if (!records->in || !records->out)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "%s: no memory to copy %zu elements of %zu bytes",
                        rdp_collective_name(shape->collective), job->inputs + job->outputs, size);
    return REDOP_SUCCESS;
}

void rdp_records_close(rdp_records *records)
{
    if (records->out != records->in)
        free(records->out);
    free(records->in);
    free(records->aligned);
    records->in = records->out = records->aligned = NULL;
}

void rdp_records_fill(rdp_records *records)
{
    rdp_job *job = records->job;
    char *record = records->in;
    size_t first = 0;
    for (int block = 0; block < records->blocks && job->inputs > 0; block++) {
        for (size_t left = count_of_block(records, block); left > 0; record += records->bytes) {
            size_t now = rdp_min(left, records->length);
            rdp_load(&job->combiner, &job->operands, first, now, record + records->label_bytes,
                     RDP_SPACE_HOST);
            struct label label = {records->signature, (uint32_t)now, job->combiner.damage};
            memcpy(record, &label, sizeof label);
            first += now;
            left -= now;
        }
    }
}

static struct label read_label(const rdp_records *records, const char *record)
{
    struct label label;
    memcpy(&label, record, sizeof label);
    if (label.signature != records->signature || label.count > records->length)
        return (struct label){records->signature, 0, RDP_MISMATCHED};
    return label;
}

/* The MPI's own buffers are no better aligned than malloc's. A kernel's loop sees to that itself.
 */
static void fold_record(rdp_records *records, const char *in, char *inout, size_t count)
{
    rdp_combiner *combiner = &records->job->combiner;
    size_t size = combiner->size, alignment = rdp_min(size & -size, ALIGNMENT);
    if (combiner->op->kernel || combiner->damage ||
        (((uintptr_t)in | (uintptr_t)inout) & (alignment - 1)) == 0) {
        rdp_fold_into(combiner, in, inout, count);
        return;
    }
    if (!records->aligned && !(records->aligned = allocate(records, 2))) {
        rdp_note(combiner, RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to align an op's operands"));
        return;
    }
    char *left = memcpy(records->aligned, in, count * size);
    char *right = memcpy(records->aligned + records->bytes, inout, count * size);
    rdp_fold_into(combiner, left, right, count);
    memcpy(inout, right, count * size);
}

void rdp_records_combine(rdp_records *records, const char *in, char *inout, size_t count)
{
    rdp_combiner *combiner = &records->job->combiner;
    for (size_t i = 0; i < count; i++, in += records->bytes, inout += records->bytes) {
        struct label label = read_label(records, inout);
        combiner->damage |= label.damage | read_label(records, in).damage;
        fold_record(records, in + records->label_bytes, inout + records->label_bytes, label.count);
        label.damage = combiner->damage;
        memcpy(inout, &label, sizeof label);
    }
}

void rdp_records_store(rdp_records *records)
{
    rdp_job *job = records->job;
    for (size_t i = 0; i < records->out_count; i++)
        job->combiner.damage |= read_label(records, records->out + i * records->bytes).damage;
    for (size_t i = 0, first = 0; i < records->out_count; i++, first += records->length)
        rdp_store(&job->combiner, &job->operands, first,
                  rdp_min(records->length, job->outputs - first),
                  records->out + i * records->bytes + records->label_bytes, RDP_SPACE_HOST);
}
