#include "devices/scratch.h"
#include "core/runtime.h"

#include <pthread.h>
#include <stdlib.h>

enum { LEAST_CAPACITY = 64 << 10, MOST_IDLE_BYTES = 256 << 20 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static rdp_link idle = RDP_LIST_INIT(idle); /* oldest first */
static size_t idle_bytes;

/* Few sizes, so that calls of similar lengths share buffers. */
static size_t capacity_for(size_t bytes)
{
    if (bytes > RDP_CHUNK_BYTES)
        return (bytes + RDP_CHUNK_BYTES - 1) / RDP_CHUNK_BYTES * RDP_CHUNK_BYTES;
    size_t capacity = LEAST_CAPACITY;
    while (capacity < bytes)
        capacity *= 2;
    return capacity;
}

static rdp_scratch *remove_idle(rdp_link *link)
{
    rdp_scratch *scratch = RDP_MEMBER(link, rdp_scratch, link);
    rdp_list_remove(link);
    idle_bytes -= scratch->capacity;
    return scratch;
}

/* Releases the oldest idle buffers down to most_bytes: any, or only those in the memory of `like`.
 */
static void trim(size_t most_bytes, const rdp_scratch *like)
{
    rdp_link surplus = RDP_LIST_INIT(surplus);
    pthread_mutex_lock(&lock);
    for (rdp_link *link = idle.next, *next; link != &idle && idle_bytes > most_bytes; link = next) {
        next = link->next;
        if (!like || RDP_MEMBER(link, rdp_scratch, link)->space == like->space)
            rdp_list_append(&surplus, &remove_idle(link)->link);
    }
    pthread_mutex_unlock(&lock);

    for (rdp_link *link = surplus.next, *next; link != &surplus; link = next) {
        next = link->next;
        rdp_scratch *scratch = RDP_MEMBER(link, rdp_scratch, link);
        if (scratch->queue)
            scratch->backend->queue_destroy(scratch->index, scratch->queue);
        if (scratch->pageable)
            free(scratch->allocation);
        else
            scratch->backend->release(scratch->index, scratch->space, scratch->allocation);
        free(scratch);
    }
}

static void release_idle(void)
{
    trim(0, NULL);
}

static rdp_scratch *find_idle(const rdp_binding *binding, rdp_space space, size_t capacity)
{
    rdp_scratch *found = NULL;
    pthread_mutex_lock(&lock);
    for (rdp_link *link = idle.previous; link != &idle && !found; link = link->previous) {
        const rdp_scratch *scratch = RDP_MEMBER(link, rdp_scratch, link);
        if (scratch->backend == binding->backend && scratch->index == binding->index &&
            scratch->space == space && scratch->capacity == capacity)
            found = remove_idle(link);
    }
    pthread_mutex_unlock(&lock);
    return found;
}

static int allocate(rdp_scratch *scratch)
{
    return scratch->backend->allocate(scratch->index, scratch->space,
                                      scratch->capacity + RDP_SCRATCH_ALIGNMENT,
                                      &scratch->allocation);
}

int rdp_scratch_take(const rdp_binding *binding, rdp_space space, size_t bytes,
                     rdp_scratch **scratch)
{
    size_t capacity = capacity_for(bytes);
    rdp_scratch *taken = find_idle(binding, space, capacity);
    if (taken) {
        *scratch = taken;
        return REDOP_SUCCESS;
    }
    taken = malloc(sizeof *taken);
    if (!taken)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to record a device buffer");
    *taken = (rdp_scratch){
        .backend = binding->backend, .index = binding->index, .space = space, .capacity = capacity};
    int status = allocate(taken);
    if (status == REDOP_ERR_NO_MEMORY) {
        trim(0, taken);
        status = allocate(taken);
    }
    /* Pinning only makes copies faster. */
    if (status == REDOP_ERR_NO_MEMORY && space == RDP_SPACE_HOST &&
        (taken->allocation = malloc(capacity + RDP_SCRATCH_ALIGNMENT))) {
        taken->pageable = true;
        status = REDOP_SUCCESS;
    }
    if (status) {
        free(taken);
        return status;
    }
    /* A stage earlier than the back ends' own clean-up, whichever of them opens first. */
    rdp_at_finalize(RDP_STAGE_OPS, release_idle);
    taken->bytes = rdp_align_up(taken->allocation, RDP_SCRATCH_ALIGNMENT);
    *scratch = taken;
    return REDOP_SUCCESS;
}

int rdp_scratch_make_queue(rdp_scratch *scratch)
{
    return scratch->queue ? REDOP_SUCCESS
                          : scratch->backend->queue_create(scratch->index, &scratch->queue);
}

void rdp_scratch_give_back(rdp_scratch *scratch)
{
    if (!scratch)
        return;
    pthread_mutex_lock(&lock);
    rdp_list_append(&idle, &scratch->link);
    idle_bytes += scratch->capacity;
    bool too_many = idle_bytes > MOST_IDLE_BYTES;
    pthread_mutex_unlock(&lock);
    if (too_many)
        trim(MOST_IDLE_BYTES, NULL);
}
