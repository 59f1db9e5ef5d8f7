/* This process's side of shared.h. */
#include "memory/shared.h"
#include "memory/invitation.h"
#include "memory/locality.h"
#include "memory/process.h"

#include <fcntl.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/utsname.h>
#include <unistd.h>

__attribute__((constructor)) static void join(void)
{
    rdp_process_arena()->has_collectives = true;
}

static uint64_t mix(uint64_t hash, const void *data, size_t bytes)
{
    for (size_t i = 0; i < bytes; i++)
        hash = (hash ^ ((const unsigned char *)data)[i]) * 0x100000001b3u;
    return hash;
}

/* Containers with their own host name or /dev/shm are separate nodes to the MPI, and so here. */
static uint64_t find_domain(void)
{
    struct {
        char boot[40];
        uint64_t device, inode;
    } facts = {{0}, 0, 0};
    int boot = open("/proc/sys/kernel/random/boot_id", O_RDONLY | O_CLOEXEC);
    if (boot >= 0) {
        if (read(boot, facts.boot, sizeof facts.boot) < 0)
            memset(facts.boot, 0, sizeof facts.boot);
        close(boot);
    }
    struct stat folder;
    if (stat("/dev/shm", &folder) == 0) {
        facts.device = folder.st_dev;
        facts.inode = folder.st_ino;
    }
    struct utsname host = {0};
    uname(&host);
    uint64_t hash = mix(0xcbf29ce484222325u, &facts, sizeof facts);
    hash = mix(hash, host.nodename, strlen(host.nodename));
    return hash ? hash : 1;
}

void rdp_shared_describe(rdp_owner *own)
{
    static _Atomic uint64_t domain;
    rdp_arena *arena = rdp_process_arena();
    *own = (rdp_owner){.token = rdp_arena_token(arena)};
    if (!rdp_sharing_is_allowed() || !rdp_arena_open(arena))
        return;
    if (!domain)
        domain = find_domain();
    own->domain = domain;
    own->device = arena->file.device;
    own->inode = arena->file.inode;
    own->invitation = rdp_invitation_id();
    own->process = getpid();
    own->descriptor = arena->file.descriptor;
}

/* A page lies where it is first touched, which for a new block is here. A reused block's pages are
 * replaced, since the system will not move those that peers have mapped. */
void *rdp_shared_allocate(size_t bytes)
{
    rdp_arena *arena = rdp_process_arena();
    rdp_block block = rdp_arena_allocate(arena, RDP_FOR_LIBRARY, bytes, 1);
    if (!block.start || block.is_zero || !rdp_pages_are_astray(block.start, bytes))
        return block.start;
    bytes += -bytes % (size_t)sysconf(_SC_PAGESIZE);
    rdp_arena_discard(arena, block.start, bytes);
    if (rdp_file_populate(&arena->file, block.start, rdp_arena_offset(arena, block.start), bytes))
        return block.start;
    rdp_shared_release(block.start);
    rdp_arena_trim(arena); /* a warm span must have its memory */
    return NULL;
}

void rdp_shared_release(void *block)
{
    rdp_arena_free(rdp_process_arena(), RDP_FOR_LIBRARY, block);
}

rdp_place rdp_place_of(const void *pointer, size_t bytes)
{
    const rdp_arena *arena = rdp_process_arena();
    uint64_t offset = rdp_arena_offset(arena, pointer);
    if (!offset || arena->state != RDP_SHARING)
        return 0;
    const rdp_span *span = rdp_spans_find(&arena->spans, offset);
    uint64_t end = rdp_span_offset(&arena->spans, span) + rdp_span_bytes(&arena->spans, span);
    return span->use >= RDP_FOR_LIBRARY && !span->is_private && bytes <= end - offset ? offset : 0;
}
