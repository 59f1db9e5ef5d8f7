#include "memory/spans.h"

#include <sys/mman.h>

enum { TRIES_IN_OWN_CLASS = 8 };

/* Two classes to each power of two. */
static int class_of(uint32_t pages)
{
    int power = 31 - __builtin_clz(pages);
    return power == 0 ? 0 : 2 * power + (int)(pages >> (power - 1) & 1);
}

/* A region's first page has the same number as the region has pages. */
static uint32_t region_start(uint32_t page)
{
    return (uint32_t)1 << rdp_region_of(page);
}

static void mark_start(rdp_spans *spans, uint32_t page, bool is_start)
{
    uint32_t index = page - region_start(page);
    _Atomic uint64_t *word =
        &spans->regions[rdp_region_of(page) + spans->page_shift].starts[index / 64];
    uint64_t bit = (uint64_t)1 << index % 64,
             others = atomic_load_explicit(word, memory_order_relaxed) & ~bit;
    atomic_store_explicit(word, is_start ? others | bit : others, memory_order_relaxed);
}

rdp_span *rdp_spans_find(const rdp_spans *spans, uint64_t offset)
{
    int region = rdp_region_of(offset);
    const struct rdp_region_records *records = &spans->regions[region];
    size_t index = (offset - rdp_region_bytes(region)) >> spans->page_shift, word = index / 64;
    uint64_t bits = atomic_load_explicit(&records->starts[word], memory_order_relaxed) &
                    UINT64_MAX >> (63 - index % 64);
    while (!bits)
        bits = atomic_load_explicit(&records->starts[--word], memory_order_relaxed);
    return &records->spans[word * 64 + (size_t)(63 - __builtin_clzll(bits))];
}

rdp_span *rdp_spans_next(rdp_span *span)
{
    return span->first + span->pages == 2 * region_start(span->first) ? NULL : span + span->pages;
}

static void set_pages(rdp_span *span, uint32_t pages)
{
    span->pages = pages;
    rdp_span *next = rdp_spans_next(span);
    if (next)
        next->pages_before = pages;
}

static void list(rdp_spans *spans, rdp_span *span)
{
    int class = class_of(span->pages);
    struct rdp_free_spans *lists = &spans->free[span->use];
    rdp_list_append(&lists->classes[class], &span->by_size);
    lists->occupied |= (uint64_t)1 << class;
    if (span->use == RDP_WARM) {
        rdp_list_append(&spans->warm, &span->by_age);
        spans->warm_pages += span->pages;
    }
}

static void unlist(rdp_spans *spans, rdp_span *span)
{
    int class = class_of(span->pages);
    struct rdp_free_spans *lists = &spans->free[span->use];
    rdp_list_remove(&span->by_size);
    if (rdp_list_empty(&lists->classes[class]))
        lists->occupied &= ~((uint64_t)1 << class);
    if (span->use == RDP_WARM) {
        rdp_list_remove(&span->by_age);
        spans->warm_pages -= span->pages;
    }
}

static void absorb(rdp_spans *spans, rdp_span *span, const rdp_span *next)
{
    mark_start(spans, next->first, false);
    set_pages(span, span->pages + next->pages);
}

rdp_span *rdp_spans_split(rdp_spans *spans, rdp_span *span, uint32_t pages)
{
    rdp_span *rest = span + pages;
    *rest = (rdp_span){.first = span->first + pages, .pages_before = pages, .use = span->use};
    set_pages(rest, span->pages - pages);
    span->pages = pages;
    mark_start(spans, rest->first, true);
    return rest;
}

void rdp_spans_init(rdp_spans *spans, size_t page_bytes)
{
    spans->page_shift = __builtin_ctzll(page_bytes);
    spans->warm = (rdp_link)RDP_LIST_INIT(spans->warm);
    for (int use = RDP_COLD; use <= RDP_WARM; use++) {
        rdp_link *classes = spans->free[use].classes;
        for (int i = 0; i < RDP_SIZE_CLASSES; i++)
            classes[i] = (rdp_link)RDP_LIST_INIT(classes[i]);
    }
}

bool rdp_spans_add_region(rdp_spans *spans, int region)
{
    uint32_t pages = (uint32_t)1 << (region - spans->page_shift);
    size_t bytes = pages * sizeof(rdp_span) + pages / 8 + sizeof(uint64_t);
    rdp_span *span = mmap(NULL, bytes, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (span == MAP_FAILED)
        return false;
    rdp_advise(span, bytes, MADV_NOHUGEPAGE);
    spans->regions[region] = (struct rdp_region_records){span, (_Atomic uint64_t *)(span + pages)};
    *span = (rdp_span){.first = pages, .pages = pages, .use = RDP_COLD};
    mark_start(spans, pages, true);
    list(spans, span);
    return true;
}

/* Newest first, as it is the likeliest to be in a cache. */
static rdp_span *find_free(struct rdp_free_spans *lists, uint32_t pages)
{
    int class = class_of(pages), tries = TRIES_IN_OWN_CLASS;
    rdp_link *own = &lists->classes[class];
    for (rdp_link *link = own->previous; link != own && tries--; link = link->previous)
        if (RDP_MEMBER(link, rdp_span, by_size)->pages >= pages)
            return RDP_MEMBER(link, rdp_span, by_size);
    uint64_t longer = lists->occupied & ~(uint64_t)1 << class;
    if (!longer)
        return NULL;
    return RDP_MEMBER(lists->classes[__builtin_ctzll(longer)].previous, rdp_span, by_size);
}

static void keep_first(rdp_spans *spans, rdp_span *span, uint32_t pages)
{
    if (span->pages > pages)
        list(spans, rdp_spans_split(spans, span, pages));
}

static rdp_span *drop_first(rdp_spans *spans, rdp_span *span, uint32_t pages)
{
    if (pages == 0)
        return span;
    rdp_span *rest = rdp_spans_split(spans, span, pages);
    list(spans, span);
    return rest;
}

rdp_span *rdp_spans_take(rdp_spans *spans, rdp_use from, uint32_t pages, uint32_t alignment)
{
    rdp_span *span = find_free(&spans->free[from], pages + alignment - 1);
    if (!span)
        return NULL;
    unlist(spans, span);
    span = drop_first(spans, span, -span->first & (alignment - 1));
    keep_first(spans, span, pages);
    return span;
}

rdp_span *rdp_spans_take_oldest(rdp_spans *spans, size_t pages)
{
    rdp_span *span = RDP_MEMBER(spans->warm.next, rdp_span, by_age);
    unlist(spans, span);
    span = drop_first(spans, span, span->pages > pages ? span->pages - (uint32_t)pages : 0);
    span->use = RDP_COOLING;
    return span;
}

/* Gives back the pages of records, from `from` to `to`, that are inside a cold span. */
static void forget_records(const rdp_spans *spans, const rdp_span *cold, const rdp_span *from,
                           const rdp_span *to)
{
    uintptr_t mask = ((uintptr_t)1 << spans->page_shift) - 1;
    uintptr_t least = ((uintptr_t)(cold + 1) + mask) & ~mask,
              most = (uintptr_t)(cold + cold->pages) & ~mask;
    uintptr_t start = (uintptr_t)from & ~mask, end = ((uintptr_t)(to + 1) + mask) & ~mask;
    start = start < least ? least : start;
    end = end > most ? most : end;
    if (start < end)
        rdp_advise((void *)start, end - start, MADV_DONTNEED);
}

void rdp_spans_put(rdp_spans *spans, rdp_span *span, rdp_use to)
{
    rdp_span *start = span, *end = span + span->pages;
    rdp_span *previous = span - span->pages_before, *next = rdp_spans_next(span);
    span->use = (uint8_t)to;
    if (next && next->use == to) {
        unlist(spans, next);
        absorb(spans, span, next);
    }
    if (previous != span && previous->use == to) {
        unlist(spans, previous);
        absorb(spans, previous, span);
        span = previous;
    }
    list(spans, span);
    if (to == RDP_COLD)
        forget_records(spans, span, start, end);
}

bool rdp_spans_extend(rdp_spans *spans, rdp_span *span, uint32_t pages)
{
    uint32_t within_reach = span->pages;
    for (rdp_span *next = span; within_reach < pages; within_reach += next->pages) {
        next = rdp_spans_next(next);
        if (!next || next->use > RDP_WARM)
            return false;
    }
    while (span->pages < pages) {
        rdp_span *next = span + span->pages;
        unlist(spans, next);
        keep_first(spans, next, pages - span->pages);
        absorb(spans, span, next);
    }
    return true;
}
