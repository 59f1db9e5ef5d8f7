#include "memory/fork.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The copy for the child. A region for which there is no address space goes to a spare file. */
static struct {
    char *regions[RDP_REGION_LIMIT];
    bool is_huge[RDP_REGION_LIMIT];
    int spare;
    bool failed;
} copy;

static int create_spare(uint64_t bytes)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) != 0 || limit.rlim_cur < bytes)
        return -1;
    int spare = memfd_create("redop-fork", MFD_CLOEXEC);
    if (spare >= 0 && ftruncate(spare, (off_t)bytes) != 0) {
        close(spare);
        return -1;
    }
    return spare;
}

/* Through the descriptor where it can, as the program may have protected its pages. */
static ssize_t copy_some(const rdp_arena *arena, int descriptor, uint64_t from, size_t bytes)
{
    int region = rdp_region_of(from);
    size_t distance = from - rdp_region_bytes(region);
    if (!copy.regions[region]) {
        if (copy.spare < 0)
            copy.spare = create_spare(arena->file.bytes);
        return pwrite(copy.spare, arena->bases[region] + distance, bytes, (off_t)from);
    }
    if (descriptor >= 0)
        return pread(descriptor, copy.regions[region] + distance, bytes, (off_t)from);
    memcpy(copy.regions[region] + distance, arena->bases[region] + distance, bytes);
    return (ssize_t)bytes;
}

/* Huge pages speed a long copy up, and would swell a sparse one. The advice covers the whole
 * mapping, since only one that is in one piece can be moved. */
static void choose_page_size(const rdp_arena *arena, int region, size_t bytes)
{
    bool huge = bytes >= 4 * RDP_REGION_ALIGNMENT;
    if (copy.regions[region] && (huge || copy.is_huge[region]))
        rdp_advise(copy.regions[region], arena->used[region],
                   huge ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
    copy.is_huge[region] = huge;
}

static void copy_bytes(const rdp_arena *arena, int descriptor, uint64_t from, uint64_t to)
{
    if (from < to)
        choose_page_size(arena, rdp_region_of(from), to - from);
    while (from < to && !copy.failed) {
        ssize_t done = TEMP_FAILURE_RETRY(copy_some(arena, descriptor, from, to - from));
        copy.failed = done <= 0;
        from += (uint64_t)done;
    }
}

static void copy_region(const rdp_arena *arena, int region, int descriptor)
{
    const rdp_spans *spans = &arena->spans;
    rdp_extent data = {0, 0};
    for (rdp_span *span = spans->regions[region].spans; span; span = rdp_spans_next(span)) {
        span->is_inherited = span->is_private;
        if (span->use < RDP_FOR_ALLOC || span->is_private)
            continue;
        uint64_t from = rdp_span_offset(spans, span), to = from + rdp_span_bytes(spans, span);
        for (; from < to; from = data.end) {
            if (data.end <= from)
                data = rdp_next_extent(descriptor, from);
            copy_bytes(arena, descriptor, data.start > from ? data.start : from,
                       data.end < to ? data.end : to);
        }
    }
}

void rdp_fork_prepare(rdp_arena *arena)
{
    /* The child needs its stack before it can put any copy in place. */
    rdp_arena_make_private(arena, __builtin_frame_address(0));
    pthread_mutex_lock(&arena->lock);
    memset(&copy, 0, sizeof copy);
    copy.spare = -1;
    if (arena->state != RDP_SHARING)
        return;
    int descriptor = rdp_file_descriptor(&arena->file);
    for (int region = RDP_FIRST_REGION; region < RDP_REGION_LIMIT; region++) {
        if (!arena->used[region])
            continue;
        char *memory = mmap(NULL, arena->used[region], PROT_READ | PROT_WRITE,
                            MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
        copy.regions[region] = memory == MAP_FAILED ? NULL : memory;
        copy.is_huge[region] = true; /* as it may be by default */
        copy_region(arena, region, descriptor);
    }
}

void rdp_fork_parent(rdp_arena *arena)
{
    for (int region = RDP_FIRST_REGION; region < RDP_REGION_LIMIT; region++)
        if (copy.regions[region])
            syscall(SYS_munmap, copy.regions[region], arena->used[region]);
    if (copy.spare >= 0)
        close(copy.spare);
    pthread_mutex_unlock(&arena->lock);
}

/* from and to count from the region's start. */
static bool install_part(const rdp_arena *arena, int region, size_t from, size_t to)
{
    char *start = arena->bases[region] + from;
    if (from == to)
        return true;
    if (copy.regions[region])
        return rdp_move_mapping(copy.regions[region] + from, to - from, start, to - from);
    return rdp_map_at(start, to - from, PROT_READ | PROT_WRITE, MAP_PRIVATE, copy.spare,
                      rdp_region_bytes(region) + from);
}

/* Private blocks are there already. The rest of the region is reserved, so that no other memory is
 * taken for a block. */
static bool install(const rdp_arena *arena, int region)
{
    const rdp_spans *spans = &arena->spans;
    size_t done = 0, used = arena->used[region], bytes = rdp_region_bytes(region);
    for (rdp_span *span = spans->regions[region].spans; span; span = rdp_spans_next(span)) {
        size_t start = rdp_span_offset(spans, span) - bytes;
        if (!span->is_private)
            continue;
        if (!install_part(arena, region, done, start))
            return false;
        done = start + rdp_span_bytes(spans, span);
    }
    return install_part(arena, region, done, used) &&
           (used == bytes ||
            rdp_map_at(arena->bases[region] + used, bytes - used, PROT_NONE, MAP_PRIVATE, -1, 0));
}

void rdp_fork_child(rdp_arena *arena)
{
    arena->token = 0;
    if (arena->state == RDP_SHARING) {
        for (int region = RDP_FIRST_REGION; region < RDP_REGION_LIMIT; region++)
            if (arena->mapped >> region & 1 && !install(arena, region))
                copy.failed = true;
        if (copy.failed) {
            static const char text[] = "redop: no memory for a forked child's copy of its blocks\n";
            syscall(SYS_write, STDERR_FILENO, text, sizeof text - 1);
            _exit(127);
        }
        if (copy.spare >= 0)
            close(copy.spare);
        if (rdp_file_descriptor(&arena->file) >= 0)
            close(arena->file.descriptor);
        arena->file.label = NULL;
        arena->state = arena->mapped ? RDP_INHERITED : RDP_UNOPENED;
    }
    pthread_mutex_unlock(&arena->lock);
}
