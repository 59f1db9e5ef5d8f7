/* Divides the file's regions into spans of whole pages, in constant time. Its records are kept
 * apart from the pages, which it never touches. The caller holds the lock, except where noted. */
#ifndef RDP_SPANS_H
#define RDP_SPANS_H

#include "core/list.h"
#include "memory/file.h"

#include <stdatomic.h>

typedef enum rdp_use {
    RDP_COLD,    /* free, and a hole in the file: it reads as zeroes */
    RDP_WARM,    /* free, and may still hold memory */
    RDP_COOLING, /* on its way from warm to cold */
    RDP_FOR_LIBRARY,
    RDP_FOR_ALLOC,
    RDP_FOR_HEAP,
} rdp_use;

typedef struct rdp_span {
    rdp_link by_size, by_age;
    uint32_t first, pages, pages_before; /* the last is the size of its neighbour, or 0 */
    uint8_t use;
    bool is_private;   /* see private.h */
    bool is_inherited; /* a child was forked while it was private */
} rdp_span;

enum { RDP_SIZE_CLASSES = 64 };

typedef struct rdp_spans {
    int page_shift;
    size_t warm_pages;
    rdp_link warm; /* oldest first */
    struct rdp_free_spans {
        uint64_t occupied;
        rdp_link classes[RDP_SIZE_CLASSES];
    } free[RDP_WARM + 1];
    struct rdp_region_records {
        rdp_span *spans;          /* room for one at each page */
        _Atomic uint64_t *starts; /* a bit for each page that has one */
    } regions[RDP_REGION_LIMIT];
} rdp_spans;

static inline uint64_t rdp_span_offset(const rdp_spans *spans, const rdp_span *span)
{
    return (uint64_t)span->first << spans->page_shift;
}

static inline size_t rdp_span_bytes(const rdp_spans *spans, const rdp_span *span)
{
    return (size_t)span->pages << spans->page_shift;
}

void rdp_spans_init(rdp_spans *spans, size_t page_bytes);

/* Makes a region one cold span. False if there is no memory for its records. */
bool rdp_spans_add_region(rdp_spans *spans, int region);

/* Takes pages out of the warm or the cold spans, at a multiple of `alignment` pages. The caller
 * then sets the span's use. NULL if none is long enough. */
rdp_span *rdp_spans_take(rdp_spans *spans, rdp_use from, uint32_t pages, uint32_t alignment);

/* Takes the oldest warm span, or its last `pages`, and marks it as cooling. */
rdp_span *rdp_spans_take_oldest(rdp_spans *spans, size_t pages);

/* Makes a taken span warm or cold, and joins it to such neighbours. */
void rdp_spans_put(rdp_spans *spans, rdp_span *span, rdp_use to);

/* Cuts a taken span after `pages`, and returns the rest, which has the same use. */
rdp_span *rdp_spans_split(rdp_spans *spans, rdp_span *span, uint32_t pages);

/* Lengthens a taken span to `pages`, if free ones follow it. */
bool rdp_spans_extend(rdp_spans *spans, rdp_span *span, uint32_t pages);

/* NULL after a region's last. */
rdp_span *rdp_spans_next(rdp_span *span);

/* The span that holds this byte of a region. It needs no lock if the caller owns that span. */
rdp_span *rdp_spans_find(const rdp_spans *spans, uint64_t offset);

#endif
