#include "coll/allocations.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { MAX_SURVIVORS_A_SWEEP = 8 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static void *by_address, *by_id;
static atomic_size_t shared_count;

/* Freed here, but still mapped: a peer may yet ask this rank to read its own buffer in place. */
static rdp_link lingering = RDP_LIST_INIT(lingering);

/* Ranges that overlap are equal. */
static int compare_addresses(const void *left, const void *right)
{
    const rdp_allocation *a = left, *b = right;
    uintptr_t a_start = (uintptr_t)a->base, b_start = (uintptr_t)b->base;
    return a_start + a->bytes <= b_start ? -1 : b_start + b->bytes <= a_start;
}

static int compare_tokens(const void *left, const void *right)
{
    uint64_t a = *(const uint64_t *)left, b = *(const uint64_t *)right;
    return (a > b) - (a < b);
}

static int compare_ids(const void *left, const void *right)
{
    const rdp_allocation *a = left, *b = right;
    return compare_tokens(&a->segment.id, &b->segment.id);
}

static rdp_allocation *find_address(const void *pointer)
{
    rdp_allocation key = {.base = (char *)pointer, .bytes = 1};
    rdp_allocation **found = tfind(&key, &by_address, compare_addresses);
    return found ? *found : NULL;
}

static atomic_int *holders_of(const rdp_allocation *allocation)
{
    return &((rdp_allocation_header *)allocation->segment.base)->holders;
}

static void unmap(rdp_allocation *allocation)
{
    tdelete(allocation, &by_id, compare_ids);
    rdp_segment_unmap(&allocation->segment);
    free(allocation);
}

/* Survivors go to the back, so successive sweeps reach them all. */
static void sweep_lingering(void)
{
    rdp_link *link = lingering.next;
    for (int survivors = 0; survivors < MAX_SURVIVORS_A_SWEEP && link != &lingering;) {
        rdp_allocation *allocation = RDP_MEMBER(link, rdp_allocation, link);
        link = link->next;
        rdp_list_remove(&allocation->link);
        if (atomic_load(holders_of(allocation)) == 0) {
            unmap(allocation);
        } else {
            rdp_list_append(&lingering, &allocation->link);
            survivors++;
        }
    }
}

bool rdp_allocation_add(rdp_allocation *allocation)
{
    bool shared = allocation->segment.base != NULL;
    qsort(allocation->members, (size_t)allocation->member_count, sizeof(uint64_t), compare_tokens);
    pthread_mutex_lock(&lock);
    sweep_lingering();
    bool added = tsearch(allocation, &by_address, compare_addresses) != NULL;
    if (added && shared && !tsearch(allocation, &by_id, compare_ids)) {
        tdelete(allocation, &by_address, compare_addresses);
        added = false;
    }
    if (added && shared) {
        atomic_fetch_add(holders_of(allocation), 1);
        shared_count++;
    }
    pthread_mutex_unlock(&lock);
    return added;
}

bool rdp_allocation_remove(void *base)
{
    pthread_mutex_lock(&lock);
    rdp_allocation *allocation = find_address(base);
    bool found = allocation && allocation->base == base;
    if (found) {
        tdelete(allocation, &by_address, compare_addresses);
        if (allocation->segment.base) {
            shared_count--;
            madvise(base, allocation->bytes, MADV_REMOVE);
            if (atomic_fetch_sub(holders_of(allocation), 1) == 1)
                unmap(allocation);
            else
                rdp_list_append(&lingering, &allocation->link);
        } else {
            free(base);
            free(allocation);
        }
        sweep_lingering();
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static const struct rdp_view *recall(const rdp_views *views, uint64_t id)
{
    for (size_t i = 0; i < sizeof views->recent / sizeof *views->recent; i++)
        if (views->recent[i].id == id)
            return &views->recent[i];
    return NULL;
}

static const struct rdp_view *remember(rdp_views *views, const rdp_allocation *allocation)
{
    struct rdp_view *view = &views->recent[views->next];
    views->next = (views->next + 1) % (int)(sizeof views->recent / sizeof *views->recent);
    *view = (struct rdp_view){allocation->segment.id, allocation->segment.base, true};
    for (int i = 0; i < views->member_count && view->seen_by_all; i++)
        view->seen_by_all =
            bsearch(&views->members[i], allocation->members, (size_t)allocation->member_count,
                    sizeof(uint64_t), compare_tokens) != NULL;
    return view;
}

rdp_place rdp_place_of(rdp_views *views, const void *pointer, size_t bytes)
{
    rdp_place place = {0, 0};
    if (atomic_load_explicit(&shared_count, memory_order_relaxed) == 0)
        return place;
    pthread_mutex_lock(&lock);
    const rdp_allocation *allocation = find_address(pointer);
    if (allocation && allocation->segment.base &&
        bytes <= allocation->bytes - (size_t)((const char *)pointer - allocation->base)) {
        const struct rdp_view *view = recall(views, allocation->segment.id);
        if (!view)
            view = remember(views, allocation);
        if (view->seen_by_all)
            place = (rdp_place){view->id, (uint64_t)((const char *)pointer - view->base)};
    }
    pthread_mutex_unlock(&lock);
    return place;
}

/* The segment is there: its owner holds it, and has checked that this process maps it. */
char *rdp_place_address(rdp_views *views, rdp_place place)
{
    const struct rdp_view *view = recall(views, place.id);
    if (!view) {
        rdp_allocation key = {.segment.id = place.id};
        pthread_mutex_lock(&lock);
        view = remember(views, *(rdp_allocation **)tfind(&key, &by_id, compare_ids));
        pthread_mutex_unlock(&lock);
    }
    return view->base + place.offset;
}
