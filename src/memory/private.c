#include "memory/private.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* Not through libc, where it is a cancellation point. */
static void punch(int descriptor, uint64_t offset, size_t bytes)
{
    syscall(SYS_fallocate, descriptor, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

/* It fails only if another thread has written there. Compilers turn an atomic "or 0" into a read.
 */
static void rewrite(volatile atomic_uint *word)
{
    unsigned value = *word;
    atomic_compare_exchange_strong(word, &value, value);
}

void rdp_private_begin(const rdp_file *file, const rdp_spans *spans, rdp_span *span, char *start)
{
    int descriptor = rdp_file_descriptor(file);
    size_t bytes = rdp_span_bytes(spans, span), page = (size_t)1 << spans->page_shift;
    uint64_t offset = rdp_span_offset(spans, span), end = offset + bytes;
    if (descriptor < 0 ||
        !rdp_map_at(start, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE, descriptor, offset))
        return;
    span->is_private = true;

    /* A write that changes nothing gives each page a copy of its own, and the file's can go. */
    for (uint64_t at = offset; at < end;) {
        rdp_extent data = rdp_next_extent(descriptor, at);
        for (at = data.start; at < data.end && at < end; at += page)
            rewrite((volatile atomic_uint *)(start + (at - offset)));
    }
    punch(descriptor, offset, bytes);
}

bool rdp_private_end(const rdp_file *file, const rdp_spans *spans, rdp_span *span, char *start)
{
    int descriptor = rdp_file_descriptor(file);
    size_t bytes = rdp_span_bytes(spans, span);
    uint64_t offset = rdp_span_offset(spans, span);
    if (descriptor >= 0 && !span->is_inherited &&
        rdp_map_at(start, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, offset)) {
        rdp_advise(start, bytes, MADV_DONTFORK);
        span->is_private = false;
        return true;
    }
    rdp_map_at(start, bytes, PROT_NONE, MAP_PRIVATE, -1, 0);
    punch(descriptor, offset, bytes);
    return false;
}
