#include "memory/arena.h"
#include "memory/private.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <time.h>
#include <unistd.h>

/* Under a limit on address space, a region for redop_alloc may be this part of it. Every peer may
 * map it too. */
enum { PARTS_OF_LIMITED_SPACE = 64 };

/* Memory goes back in at least these steps, to spread the system call's cost. */
#define COOLING_BYTES ((size_t)1 << 20)

bool rdp_sharing_is_allowed(void)
{
    const char *text = getenv("REDOP_SHARED_MEMORY");
    return !text || !*text || strcmp(text, "1") == 0;
}

uint64_t rdp_arena_token(rdp_arena *arena)
{
    uint64_t none = 0, token;
    if (arena->token)
        return arena->token;
    if (getrandom(&token, sizeof token, GRND_NONBLOCK) != sizeof token) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        token = ((uint64_t)getpid() << 42) ^ ((uint64_t)now.tv_sec << 30) ^ (uint64_t)now.tv_nsec;
    }
    atomic_compare_exchange_strong(&arena->token, &none, token ? token : 1);
    return arena->token;
}

static bool system_overcommits(void)
{
    char policy = '0';
    int setting = open("/proc/sys/vm/overcommit_memory", O_RDONLY | O_CLOEXEC);
    if (setting >= 0) {
        if (read(setting, &policy, 1) != 1)
            policy = '0';
        close(setting);
    }
    return policy != '2';
}

static size_t physical_bytes(void)
{
    struct sysinfo system;
    return sysinfo(&system) == 0 ? system.totalram * system.mem_unit : 0;
}

bool rdp_arena_open(rdp_arena *arena)
{
    if (arena->state != RDP_UNOPENED)
        return arena->state == RDP_SHARING;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&arena->lock);
    if (arena->state == RDP_UNOPENED && rdp_file_create(&arena->file)) {
        *arena->file.label = (rdp_label){rdp_arena_token(arena), (uintptr_t)&arena->token};
        arena->overcommits = system_overcommits();
        arena->largest_block = physical_bytes();
        rdp_spans_init(&arena->spans, (size_t)sysconf(_SC_PAGESIZE));
        arena->state = RDP_SHARING;
    } else if (arena->state == RDP_UNOPENED) {
        arena->state = RDP_UNABLE;
    }
    pthread_mutex_unlock(&arena->lock);
    pthread_setcancelstate(cancellation, NULL);
    return arena->state == RDP_SHARING;
}

static bool may_map(rdp_use use, size_t bytes)
{
    struct rlimit space;
    if (use == RDP_FOR_LIBRARY || getrlimit(RLIMIT_AS, &space) || space.rlim_cur == RLIM_INFINITY)
        return true;
    return use == RDP_FOR_ALLOC && bytes <= space.rlim_cur / PARTS_OF_LIMITED_SPACE;
}

/* Maps the smallest region that is not in use and holds `bytes`. */
static bool add_region(rdp_arena *arena, rdp_use use, size_t bytes)
{
    int region = RDP_FIRST_REGION;
    while (rdp_region_bytes(region) < bytes || arena->mapped >> region & 1)
        region++;
    if (2 * rdp_region_bytes(region) > arena->file.bytes || !may_map(use, rdp_region_bytes(region)))
        return false;
    if (!arena->bases[region])
        arena->bases[region] = rdp_map_region(arena->file.label, region);
    if (!arena->bases[region] || !rdp_spans_add_region(&arena->spans, region))
        return false;
    arena->mapped |= (uint64_t)1 << region;
    return true;
}

/* A core dump fills the holes that it reads, so it gets only the part that has held blocks. */
static void note_use(rdp_arena *arena, const rdp_span *span)
{
    uint64_t offset = rdp_span_offset(&arena->spans, span);
    int region = rdp_region_of(offset);
    size_t end = offset + rdp_span_bytes(&arena->spans, span) - rdp_region_bytes(region);
    if (end > arena->used[region]) {
        arena->used[region] = end + -end % RDP_REGION_ALIGNMENT;
        rdp_advise(arena->bases[region], arena->used[region], MADV_DODUMP);
    }
}

static uint32_t pages_for(const rdp_arena *arena, size_t bytes)
{
    return bytes ? (uint32_t)((bytes - 1) >> arena->spans.page_shift) + 1 : 1;
}

/* A block gets at most half of what is left, so long ones cannot shut out the short. */
static bool heap_has_room(const rdp_arena *arena, size_t others, size_t bytes)
{
    return arena->overcommits && others + 2 * bytes <= arena->heap_limit;
}

static rdp_span *take(rdp_arena *arena, rdp_use use, uint32_t pages, uint32_t alignment)
{
    rdp_spans *spans = &arena->spans;
    rdp_span *span = rdp_spans_take(spans, RDP_WARM, pages, alignment);
    if (span)
        return span;
    span = rdp_spans_take(spans, RDP_COLD, pages, alignment);
    if (!span && add_region(arena, use, (size_t)(pages + alignment - 1) << spans->page_shift))
        span = rdp_spans_take(spans, RDP_COLD, pages, alignment);
    if (span)
        note_use(arena, span);
    return span;
}

/* Through libc and without the lock: the MPIs hook madvise to learn that pages which they have
 * registered with a network card are gone, and their hooks take locks and call malloc. */
void rdp_arena_discard(rdp_arena *arena, char *start, size_t bytes)
{
    int advice = arena->state == RDP_SHARING ? MADV_REMOVE : MADV_DONTNEED;
    if (madvise(start, bytes, advice) == 0)
        return;
    if (munlock(start, bytes) != 0 || madvise(start, bytes, advice) != 0)
        memset(start, 0, bytes);
}

/* Lets go of the lock meanwhile. */
static void cool(rdp_arena *arena, rdp_span *span)
{
    span->use = RDP_COOLING;
    pthread_mutex_unlock(&arena->lock);
    rdp_arena_discard(arena, rdp_span_start(arena, span), rdp_span_bytes(&arena->spans, span));
    pthread_mutex_lock(&arena->lock);
    rdp_spans_put(&arena->spans, span, RDP_COLD);
}

/* A system that does not overcommit counts shared pages only as they are touched, and refuses one
 * with SIGBUS. There, every block gets its memory at once, and so warm spans have theirs. */
rdp_block rdp_arena_allocate(rdp_arena *arena, rdp_use use, size_t bytes, size_t alignment)
{
    rdp_block block = {NULL, false};
    if (!rdp_arena_open(arena) || bytes > arena->file.bytes / 2 ||
        alignment > RDP_REGION_ALIGNMENT || bytes >= arena->largest_block)
        return block;
    rdp_span *span = NULL;
    pthread_mutex_lock(&arena->lock);
    if (use != RDP_FOR_HEAP || heap_has_room(arena, arena->heap_bytes, bytes))
        span = take(arena, use, pages_for(arena, bytes), pages_for(arena, alignment));
    if (span) {
        block = (rdp_block){rdp_span_start(arena, span), span->use == RDP_COLD};
        span->use = (uint8_t)use;
        if (use == RDP_FOR_HEAP)
            arena->heap_bytes += rdp_span_bytes(&arena->spans, span);
    }
    pthread_mutex_unlock(&arena->lock);
    if (block.is_zero && (use == RDP_FOR_LIBRARY || !arena->overcommits) &&
        !rdp_file_populate(&arena->file, block.start, rdp_span_offset(&arena->spans, span),
                           rdp_span_bytes(&arena->spans, span))) {
        pthread_mutex_lock(&arena->lock);
        cool(arena, span);
        pthread_mutex_unlock(&arena->lock);
        block = (rdp_block){NULL, false};
    }
    return block;
}

static void keep_at_most(rdp_arena *arena, size_t pages)
{
    rdp_spans *spans = &arena->spans;
    while (spans->warm_pages > pages) {
        size_t excess = spans->warm_pages - pages, step = pages_for(arena, COOLING_BYTES);
        cool(arena, rdp_spans_take_oldest(spans, excess > step ? excess : step));
    }
}

/* Lets go of the lock meanwhile. False if the span cannot be used again. */
static bool share_again(rdp_arena *arena, rdp_span *span)
{
    char *start = rdp_span_start(arena, span);
    span->use = RDP_COOLING;
    pthread_mutex_unlock(&arena->lock);
    madvise(start, rdp_span_bytes(&arena->spans, span), MADV_DONTNEED);
    pthread_mutex_lock(&arena->lock);
    return rdp_private_end(&arena->file, &arena->spans, span, start);
}

static void give_back(rdp_arena *arena, rdp_span *span)
{
    rdp_spans *spans = &arena->spans;
    size_t most = arena->state == RDP_SHARING ? pages_for(arena, RDP_WARM_BYTES) : 0;
    if (span->use == RDP_FOR_HEAP)
        arena->heap_bytes -= rdp_span_bytes(spans, span);
    if (span->is_private) {
        if (share_again(arena, span))
            cool(arena, span);
    } else if (span->pages > most) {
        cool(arena, span);
    } else {
        rdp_spans_put(spans, span, RDP_WARM);
        keep_at_most(arena, most);
    }
}

bool rdp_arena_trim(rdp_arena *arena)
{
    pthread_mutex_lock(&arena->lock);
    bool had_some = arena->spans.warm_pages > 0;
    keep_at_most(arena, 0);
    pthread_mutex_unlock(&arena->lock);
    return had_some;
}

void rdp_arena_make_private(rdp_arena *arena, const void *pointer)
{
    uint64_t offset = rdp_arena_offset(arena, pointer);
    if (!offset || arena->state != RDP_SHARING)
        return;
    int cancellation;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation);
    pthread_mutex_lock(&arena->lock);
    rdp_span *span = rdp_spans_find(&arena->spans, offset);
    if (span->use >= RDP_FOR_ALLOC && !span->is_private)
        rdp_private_begin(&arena->file, &arena->spans, span, rdp_span_start(arena, span));
    pthread_mutex_unlock(&arena->lock);
    pthread_setcancelstate(cancellation, NULL);
}

bool rdp_arena_free(rdp_arena *arena, rdp_use use, void *start)
{
    uint64_t offset = rdp_arena_offset(arena, start);
    if (!offset)
        return false;
    pthread_mutex_lock(&arena->lock);
    rdp_span *span = rdp_spans_find(&arena->spans, offset);
    bool found = span->use == use && rdp_span_offset(&arena->spans, span) == offset;
    if (found)
        give_back(arena, span);
    pthread_mutex_unlock(&arena->lock);
    return found;
}

bool rdp_arena_resize(rdp_arena *arena, rdp_span *span, size_t bytes)
{
    rdp_spans *spans = &arena->spans;
    if (bytes >= arena->largest_block || span->is_private)
        return false;
    uint32_t pages = pages_for(arena, bytes);
    size_t before = rdp_span_bytes(spans, span);
    bool done = true;
    pthread_mutex_lock(&arena->lock);
    if (pages < span->pages) {
        give_back(arena, rdp_spans_split(spans, span, pages));
    } else if (pages > span->pages) {
        done = arena->state == RDP_SHARING &&
               heap_has_room(arena, arena->heap_bytes - before, bytes) &&
               rdp_spans_extend(spans, span, pages);
        arena->heap_bytes += rdp_span_bytes(spans, span) - before;
        note_use(arena, span);
    }
    pthread_mutex_unlock(&arena->lock);
    return done;
}
