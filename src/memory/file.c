#include "memory/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifndef MADV_POPULATE_WRITE
#define MADV_POPULATE_WRITE 23
#endif

/* Clear of the standard streams, and of the numbers that scripts and launchers pick by hand. From
 * 64, the kernel would take milliseconds to enlarge a threaded process's table. */
enum { LOWEST_DESCRIPTOR = 40 };

int rdp_advise(void *start, size_t bytes, int advice)
{
    return (int)syscall(SYS_madvise, start, bytes, advice);
}

bool rdp_map_at(void *start, size_t bytes, int protection, int flags, int descriptor,
                uint64_t offset)
{
    flags |= MAP_FIXED | MAP_NORESERVE | (descriptor < 0 ? MAP_ANONYMOUS : 0);
    return syscall(SYS_mmap, start, bytes, protection, flags, descriptor,
                   descriptor < 0 ? 0 : offset) != -1;
}

/* Not through libc, where some versions of UCX put a hook that drops the last argument. */
bool rdp_move_mapping(void *from, size_t from_bytes, void *to, size_t to_bytes)
{
    return syscall(SYS_mremap, from, from_bytes, to_bytes, MREMAP_MAYMOVE | MREMAP_FIXED, to) != -1;
}

rdp_label *rdp_map_label(int descriptor)
{
    void *label = mmap(NULL, sizeof(rdp_label), PROT_READ | PROT_WRITE, MAP_SHARED, descriptor, 0);
    if (label == MAP_FAILED)
        return NULL;
    rdp_advise(label, sizeof(rdp_label), MADV_DONTDUMP);
    rdp_advise(label, sizeof(rdp_label), MADV_DONTFORK);
    return label;
}

/* Maps the file again from its start to the region's end, and keeps the second half. */
char *rdp_map_region(rdp_label *label, int region)
{
    size_t bytes = rdp_region_bytes(region), room = 2 * bytes + RDP_REGION_ALIGNMENT;
    char *space = mmap(NULL, room, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (space == MAP_FAILED)
        return NULL;
    char *start = space + -(uintptr_t)space % RDP_REGION_ALIGNMENT, *end = start + 2 * bytes;
    munlock(label, sizeof *label); /* after mlockall, the new mapping would be filled at once */
    if (!rdp_move_mapping(label, 0, start, 2 * bytes)) {
        syscall(SYS_munmap, space, room);
        return NULL;
    }
    syscall(SYS_munmap, space, (size_t)(start + bytes - space));
    syscall(SYS_munmap, end, (size_t)(space + room - end));
    return start + bytes;
}

static int create_descriptor(void)
{
    int low = memfd_create("redop", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (low < 0)
        return -1;
    int high = fcntl(low, F_DUPFD_CLOEXEC, LOWEST_DESCRIPTOR);
    if (high < 0)
        high = fcntl(low, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    close(low);
    return high;
}

bool rdp_file_create(rdp_file *file)
{
    uint64_t bytes = rdp_region_bytes(RDP_REGION_LIMIT);
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        bytes = limit.rlim_cur; /* any more would raise SIGXFSZ */
    int descriptor = bytes < 2 * rdp_region_bytes(RDP_FIRST_REGION) ? -1 : create_descriptor();
    if (descriptor < 0)
        return false;

    struct stat about;
    rdp_label *label = NULL;
    if (fchmod(descriptor, 0600) == 0 && ftruncate(descriptor, (off_t)bytes) == 0 &&
        fcntl(descriptor, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) == 0 &&
        fallocate(descriptor, 0, 0, sizeof *label) == 0 && fstat(descriptor, &about) == 0)
        label = rdp_map_label(descriptor);
    if (!label) {
        close(descriptor);
        return false;
    }
    *file = (rdp_file){label, descriptor, about.st_dev, about.st_ino, bytes};
    return true;
}

int rdp_file_descriptor(const rdp_file *file)
{
    struct stat about;
    bool same = file->label && fstat(file->descriptor, &about) == 0 &&
                about.st_dev == file->device && about.st_ino == file->inode;
    return same ? file->descriptor : -1;
}

bool rdp_file_populate(const rdp_file *file, char *start, uint64_t offset, size_t bytes)
{
    if (rdp_advise(start, bytes, MADV_POPULATE_WRITE) == 0)
        return true;
    if (errno != EINVAL) /* which is what Linux says before 5.14 */
        return false;

    /* In pieces, since a signal undoes a whole call. */
    const size_t piece = (size_t)1 << 20;
    int descriptor = rdp_file_descriptor(file);
    for (size_t done = 0; done < bytes; done += piece) {
        off_t now = (off_t)(bytes - done < piece ? bytes - done : piece);
        if (TEMP_FAILURE_RETRY(fallocate(descriptor, 0, (off_t)(offset + done), now)) != 0)
            return false;
    }
    return true;
}

rdp_extent rdp_next_extent(int descriptor, uint64_t from)
{
    off_t start = lseek(descriptor, (off_t)from, SEEK_DATA);
    if (start < 0)
        return (rdp_extent){errno == ENXIO ? UINT64_MAX : from, UINT64_MAX};
    return (rdp_extent){(uint64_t)start, (uint64_t)lseek(descriptor, start, SEEK_HOLE)};
}
