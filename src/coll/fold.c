#include "coll/fold.h"

/* A partial result of this size stays in the first-level cache from one source to the next. */
enum { BLOCK_BYTES = 8192 };

void rdp_folder_wait(rdp_folder *folder, void *queue)
{
    const rdp_binding *binding = folder->op->binding;
    rdp_folder_note(folder, binding->backend->wait(binding->index, queue));
}

void rdp_copy_with_device(rdp_folder *folder, void *to, const void *from, size_t bytes)
{
    if (folder->spoiled || bytes == 0)
        return;
    const rdp_binding *binding = folder->op->binding;
    const rdp_backend *backend = binding->backend;
    rdp_space to_space, from_space;
    int status = backend->locate(binding->index, to, bytes, &to_space);
    if (!status)
        status = backend->locate(binding->index, from, bytes, &from_space);
    if (!status && to_space == RDP_SPACE_HOST && from_space == RDP_SPACE_HOST) {
        memcpy(to, from, bytes);
        return;
    }
    if (!status)
        status =
            backend->copy(binding->index, binding->queue, to, to_space, from, from_space, bytes);
    rdp_folder_note(folder, status);
    if (!status)
        rdp_folder_wait(folder, binding->queue);
}

static void run_loop(rdp_folder *folder, const char *left, const char *right, char *out,
                     size_t count)
{
    int result = folder->loop(left, right, out, count, folder->size, folder->state);
    if (result)
        rdp_folder_note(folder, rdp_function_failure(result));
}

static void fold_by_loop(rdp_folder *folder, const char *const *sources, int n, size_t offset,
                         char *out, size_t count)
{
    const char *partial = sources[n - 1] + offset;
    for (int i = n - 2; i >= 0 && !folder->spoiled; i--) {
        char *next = i == 0 ? out : folder->scratch;
        run_loop(folder, sources[i] + offset, partial, next, count);
        partial = next;
    }
}

static void fold_in_place(rdp_folder *folder, const char *const *sources, int n, size_t offset,
                          char *out, size_t count)
{
    char *partial = out;
    for (int i = 0; i < n - 1; i++)
        if (sources[i] + offset == out)
            partial = folder->scratch;
    if (partial != sources[n - 1] + offset)
        rdp_copy(folder, partial, sources[n - 1] + offset, count * folder->size);
    for (int i = n - 2; i >= 0 && !folder->spoiled; i--)
        rdp_folder_note(
            folder, rdp_op_apply(folder->op, sources[i] + offset, partial, count, folder->type));
    if (partial != out)
        rdp_copy(folder, out, partial, count * folder->size);
}

void rdp_fold(rdp_folder *folder, const char *const *sources, int n, char *out, size_t count)
{
    if (folder->spoiled || count == 0)
        return;
    if (n == 1) {
        if (out != sources[0])
            rdp_copy(folder, out, sources[0], count * folder->size);
        return;
    }
    uintptr_t address_bits = (uintptr_t)out;
    for (int i = 0; i < n; i++)
        address_bits |= (uintptr_t)sources[i];
    bool by_loop = folder->loop && !(address_bits & folder->misalignment);
    if (by_loop && n == 2) {
        run_loop(folder, sources[0], sources[1], out, count);
        return;
    }

    /* A device has no use for small blocks: each call is a launch. */
    size_t block_bytes =
        folder->on_device || folder->op->binding ? RDP_MAX_FAST_ELEMENT : BLOCK_BYTES;
    size_t block = count;
    if (count * folder->size > block_bytes)
        block = folder->size < block_bytes ? block_bytes / folder->size : 1;
    for (size_t done = 0; done < count && !folder->spoiled; done += block) {
        size_t offset = done * folder->size, now = rdp_min(block, count - done);
        if (by_loop)
            fold_by_loop(folder, sources, n, offset, out + offset, now);
        else
            fold_in_place(folder, sources, n, offset, out + offset, now);
    }
}
