#include "coll/padded.h"

enum { MAX_RUNS = 16, FEWEST_FOR_RUNS = 16 };

/* The margins at a buffer's two ends may not exist. */
static void copy_elements(rdp_folder *folder, char *to, const char *from, size_t count,
                          rdp_margins margins)
{
    rdp_copy(folder, to + margins.before, from + margins.before,
             count * folder->size - margins.before - margins.after);
}

/* Where an element's data is. count is 0 if it is in more pieces than these, or not worth asking.
 */
struct runs {
    int count;
    struct run {
        size_t first, bytes;
    } each[MAX_RUNS];
};

/* Unpacks one element of ones onto zeroes, and sees where they land. */
static void find_runs(const rdp_folder *folder, char *marks, char *ones, struct runs *runs)
{
    int position = 0, count = 0;
    memset(marks, 0, folder->size);
    memset(ones, 1, folder->size);
    if (MPI_Unpack(ones, (int)folder->size, &position, marks, 1, folder->type, MPI_COMM_SELF))
        return;
    for (size_t i = 0; i < folder->size; i++) {
        if (!marks[i])
            continue;
        if (i == 0 || !marks[i - 1]) {
            if (count == MAX_RUNS)
                return;
            runs->each[count++] = (struct run){i, 0};
        }
        runs->each[count - 1].bytes++;
    }
    runs->count = count;
}

static inline void copy_strided(char *to, const char *from, size_t bytes, size_t stride, size_t end)
{
    for (size_t offset = 0; offset < end; offset += stride)
        memcpy(to + offset, from + offset, bytes);
}

/* A short run goes in steps of constant size, which the compiler turns into single moves. */
static void copy_run(char *to, const char *from, struct run run, size_t size, size_t count)
{
    for (size_t at = run.first, left = run.bytes, step; left > 0; at += step, left -= step) {
        if (left > 32)
            copy_strided(to + at, from + at, step = left, size, count * size);
        else if (left >= 8)
            copy_strided(to + at, from + at, step = 8, size, count * size);
        else if (left >= 4)
            copy_strided(to + at, from + at, step = 4, size, count * size);
        else
            copy_strided(to + at, from + at, step = 1, size, count * size);
    }
}

/* Packing and unpacking is MPI's only local copy that follows a datatype, and it is slow. */
static void copy_data(rdp_folder *folder, char *to, const char *from, size_t count,
                      const struct runs *runs, char *packed)
{
    for (int i = 0; i < runs->count && !folder->spoiled; i++)
        copy_run(to, from, runs->each[i], folder->size, count);
    if (runs->count > 0 || folder->spoiled)
        return;
    int end = 0, position = 0;
    int status = RDP_MPI(MPI_Pack, from, (int)count, folder->type, packed, RDP_PADDED_PIECE_BYTES,
                         &end, MPI_COMM_SELF);
    if (!status)
        status = RDP_MPI(MPI_Unpack, packed, end, &position, to, (int)count, folder->type,
                         MPI_COMM_SELF);
    rdp_folder_note(folder, status);
}

void rdp_padded_reduce(rdp_context *context, const rdp_job *job, rdp_margins margins,
                       rdp_dense_fn *reduce)
{
    rdp_folder *folder = job->folder;
    char *in = context->padded, *out = in + RDP_PADDED_PIECE_BYTES;
    char *packed = out + RDP_PADDED_PIECE_BYTES;
    size_t blocks = job->collective == RDP_REDUCE_SCATTER_BLOCK ? (size_t)context->size : 1;
    size_t size = folder->size, step = RDP_PADDED_PIECE_BYTES / size / blocks;
    folder->resident = false;
    struct runs runs;
    runs.count = 0;
    if (job->out && job->count >= FEWEST_FOR_RUNS)
        find_runs(folder, out, packed, &runs);

    for (size_t done = 0; done < job->count; done += step) {
        size_t now = rdp_min(step, job->count - done);
        for (size_t block = 0; block < blocks; block++)
            copy_elements(folder, in + block * now * size,
                          job->in + (block * job->count + done) * size, now, margins);
        rdp_job piece = *job;
        piece.in = in;
        piece.out = job->out ? out : NULL;
        piece.count = now;
        reduce(context, &piece);
        if (!job->out)
            continue;

        char *result = job->out + done * size;
        if (folder->on_device) {
            copy_elements(folder, in, result, now, margins);
            copy_data(folder, in, out, now, &runs, packed);
            copy_elements(folder, result, in, now, margins);
        } else {
            copy_data(folder, result, out, now, &runs, packed);
        }
    }
}
