#include "core/output.h"

#include <string.h>
#include <sys/mman.h>

/* More than any machine has. Sanitizers end a program that asks malloc for it. */
#define MAX_BYTES ((size_t)1 << 47)

/* malloc maps a block this long afresh each time, and its page faults would take longer than the
 * merge. */
static void ask_for_huge_pages(char *bytes, size_t size)
{
    enum { MAPPED_BYTES = 32 << 20, PAGE = 4096 };
    size_t lead = (uintptr_t)bytes % PAGE;
    if (size >= MAPPED_BYTES)
        madvise(bytes - lead, lead + size, MADV_HUGEPAGE);
}

static bool reallocate(redop_output *out, size_t capacity)
{
    bool extends = out->size > 0 && !out->is_lent;
    if (out->size == 0 && !out->is_lent) {
        free(out->bytes);
        out->bytes = NULL;
        out->capacity = 0;
    }
    char *bytes = extends ? realloc(out->bytes, capacity) : malloc(capacity);
    if (!bytes)
        return false;
    ask_for_huge_pages(bytes, capacity);
    if (out->is_lent && out->bytes)
        memcpy(bytes, out->bytes, out->size);
    out->bytes = bytes;
    out->capacity = capacity;
    out->is_lent = false;
    return true;
}

bool rdp_output_reserve(redop_output *out, size_t bytes)
{
    if (out->bytes && bytes <= out->capacity)
        return true;
    if (bytes > MAX_BYTES)
        return false;
    size_t ample = out->size > 0 ? out->capacity + out->capacity / 2 : 0;
    return (ample > bytes && reallocate(out, ample)) ||
           reallocate(out, bytes > sizeof(max_align_t) ? bytes : sizeof(max_align_t));
}

static int no_memory(size_t bytes)
{
    return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for a merged value of %zu bytes", bytes);
}

char *rdp_output_extend(redop_output *out, size_t bytes)
{
    if (!rdp_output_reserve(out, out->size + bytes)) {
        no_memory(out->size + bytes);
        return NULL;
    }
    out->size += bytes;
    return out->bytes + out->size - bytes;
}

int redop_output_resize(redop_output *out, size_t bytes, void *baseptr)
{
    if (!out || !baseptr)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_output_resize: %s",
                        out ? "baseptr is NULL: pass a pointer's address" : "out is NULL");
    out->refused = rdp_output_reserve(out, bytes) ? 0 : bytes | (bytes == 0);
    if (out->refused)
        return no_memory(bytes);
    out->size = bytes;
    out->peak = bytes > out->peak ? bytes : out->peak;
    memcpy(baseptr, &out->bytes, sizeof out->bytes);
    return REDOP_SUCCESS;
}

int rdp_op_merge(const redop_op *op, rdp_bytes left, rdp_bytes right, redop_output *out)
{
    static const max_align_t nothing;
    out->size = out->peak = out->refused = 0;
    int result =
        op->merge(left.size ? (const void *)left.bytes : &nothing, left.size,
                  right.size ? (const void *)right.bytes : &nothing, right.size, out, op->data);
    if (out->refused)
        return no_memory(out->refused);
    if (result)
        return rdp_function_failure(result);
    if (op->keys.entry_size && out->size % op->keys.entry_size)
        return RDP_FAIL(REDOP_ERR_OP, "the op made %zu bytes, but its entries have %zu", out->size,
                        op->keys.entry_size);
    return REDOP_SUCCESS;
}
