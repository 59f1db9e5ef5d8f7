#include "coll/padded.h"

/* The margins at a buffer's two ends may not exist. */
static void copy_elements(rdp_folder *folder, char *to, const char *from, size_t count,
                          rdp_margins margins)
{
    rdp_copy(folder, to + margins.before, from + margins.before,
             count * folder->size - margins.before - margins.after);
}

/* Packing and unpacking is MPI's only local copy that follows a datatype. */
static void copy_data(rdp_folder *folder, char *to, const char *from, size_t count, char *packed)
{
    int end = 0, position = 0;
    if (!folder->spoiled)
        rdp_folder_note(folder, RDP_MPI(MPI_Pack, from, (int)count, folder->type, packed,
                                        RDP_PADDED_PIECE_BYTES, &end, MPI_COMM_SELF));
    if (!folder->spoiled)
        rdp_folder_note(folder, RDP_MPI(MPI_Unpack, packed, end, &position, to, (int)count,
                                        folder->type, MPI_COMM_SELF));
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
            copy_data(folder, in, out, now, packed);
            copy_elements(folder, result, in, now, margins);
        } else {
            copy_data(folder, result, out, now, packed);
        }
    }
}
