/* memcpy, less one trap. */
#ifndef RDP_BYTES_H
#define RDP_BYTES_H

#include <stdint.h>
#include <string.h>

/* glibc hands longer copies to `rep movsb`. On Zen 3 that is several times slower when `to` is a
 * few bytes further into its page than `from`, as a large malloc's result is than a slot. */
enum { RDP_VECTOR_COPY_BYTES = 2048, RDP_TRAP_DISTANCE = 64, RDP_PAGE_BYTES = 4096 };

static inline void rdp_copy_bytes(char *to, const char *from, size_t bytes)
{
    /* A compiler that knows a bound on the size uses that instruction itself. */
    __asm__("" : "+r"(bytes));
    uintptr_t distance = ((uintptr_t)to - (uintptr_t)from) % RDP_PAGE_BYTES;
    if (bytes > RDP_VECTOR_COPY_BYTES && distance > 0 && distance < RDP_TRAP_DISTANCE) {
        for (; bytes > RDP_VECTOR_COPY_BYTES; bytes -= RDP_VECTOR_COPY_BYTES) {
            /* A compiler would turn a memcpy of known size back into that instruction. */
            size_t piece = RDP_VECTOR_COPY_BYTES;
            __asm__("" : "+r"(piece));
            memcpy(to, from, piece);
            to += piece;
            from += piece;
        }
    }
    memcpy(to, from, bytes);
}

#endif
