#include "coll/segment.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdatomic.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/random.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <time.h>
#include <unistd.h>

/* How the first rank's file is found by the others. An id of 0 means that there is none. */
struct invitation {
    uint64_t id, device, inode;
    char path[64];
};

static uint64_t fresh_id(void)
{
    uint64_t id;
    if (getrandom(&id, sizeof id, GRND_NONBLOCK) != sizeof id) {
        struct timespec now;
        clock_gettime(CLOCK_REALTIME, &now);
        id = ((uint64_t)getpid() << 42) ^ ((uint64_t)now.tv_sec << 30) ^ (uint64_t)now.tv_nsec;
    }
    return id ? id : 1;
}

uint64_t rdp_process_token(void)
{
    static _Atomic uint64_t token;
    uint64_t none = 0;
    if (!token)
        atomic_compare_exchange_strong(&token, &none, fresh_id());
    return token;
}

bool rdp_all_agree(MPI_Comm comm, bool mine)
{
    int all = mine;
    return PMPI_Allreduce(MPI_IN_PLACE, &all, 1, MPI_INT, MPI_MIN, comm) == MPI_SUCCESS && all &&
           mine;
}

/* Not MPI_Comm_dup, which would run the program's attribute callbacks. */
static MPI_Comm split(MPI_Comm comm, bool by_node, int color)
{
    MPI_Errhandler handler;
    MPI_Comm_get_errhandler(comm, &handler);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    MPI_Comm part = MPI_COMM_NULL;
    int result = by_node ? PMPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &part)
                         : PMPI_Comm_split(comm, color, 0, &part);
    MPI_Comm_set_errhandler(comm, handler);
    if (result == MPI_SUCCESS)
        MPI_Comm_set_errhandler(part, handler);
    MPI_Errhandler_free(&handler);
    if (rdp_all_agree(comm, result == MPI_SUCCESS))
        return part;
    if (result == MPI_SUCCESS)
        PMPI_Comm_free(&part);
    return MPI_COMM_NULL;
}

MPI_Comm rdp_split_by_node(MPI_Comm comm)
{
    return split(comm, true, 0);
}

MPI_Comm rdp_split(MPI_Comm comm, int color)
{
    return split(comm, false, color);
}

/* Refuses at once what would fail only after filling the file system, or raise SIGXFSZ. It
 * also leaves room for the MPI, whose own files are sparse: it would die of SIGBUS in a full one.
 */
static bool has_room(int file, size_t bytes)
{
    struct statvfs system;
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < bytes)
        return false;
    if (fstatvfs(file, &system) != 0 || system.f_blocks == 0)
        return true;
    uint64_t half = (uint64_t)system.f_blocks * system.f_frsize / 2,
             most_spared = (uint64_t)1 << 30;
    return bytes + (half < most_spared ? half : most_spared) <
           (uint64_t)system.f_bavail * system.f_frsize;
}

static int create_file(bool named, size_t bytes, struct invitation *invitation)
{
    uint64_t id = fresh_id();
    int file;
    if (named) {
        snprintf(invitation->path, sizeof invitation->path, "/redop-%016" PRIx64, id);
        file = shm_open(invitation->path, O_RDWR | O_CREAT | O_EXCL, 0600);
    } else {
        file = open("/dev/shm", O_RDWR | O_TMPFILE | O_CLOEXEC, 0600);
        snprintf(invitation->path, sizeof invitation->path, "/proc/%d/fd/%d", getpid(), file);
    }
    struct stat about;
    if (file >= 0 && has_room(file, bytes) && ftruncate(file, (off_t)bytes) == 0 &&
        fstat(file, &about) == 0) {
        invitation->id = id;
        invitation->device = about.st_dev;
        invitation->inode = about.st_ino;
    }
    return file;
}

/* In another process namespace the path may be some other process's file. */
static int open_file(bool named, const struct invitation *invitation)
{
    if (named)
        return shm_open(invitation->path, O_RDWR, 0);
    struct stat about;
    if (stat(invitation->path, &about) != 0 || about.st_dev != invitation->device ||
        about.st_ino != invitation->inode)
        return -1;
    return open(invitation->path, O_RDWR | O_CLOEXEC);
}

/* Without this, a full file system would show as SIGBUS at the first write. In pieces, since a
 * signal undoes a whole call. */
static bool reserve(int file, size_t offset, size_t bytes)
{
    const size_t piece = (size_t)1 << 20;
    for (size_t done = 0; done < bytes;) {
        size_t now = bytes - done < piece ? bytes - done : piece;
        int error = posix_fallocate(file, (off_t)(offset + done), (off_t)now);
        if (error == 0)
            done += now;
        else if (error != EINTR)
            return false;
    }
    return true;
}

/* Collective. The file on every rank, or -1 on every rank. */
static int share_file(MPI_Comm node, bool named, bool willing, size_t bytes, uint64_t *id)
{
    int rank;
    MPI_Comm_rank(node, &rank);
    struct invitation invitation = {0};
    int file = rank == 0 && willing ? create_file(named, bytes, &invitation) : -1;
    PMPI_Bcast(&invitation, sizeof invitation, MPI_BYTE, 0, node);
    if (rank != 0 && willing && invitation.id)
        file = open_file(named, &invitation);
    bool shared = rdp_all_agree(node, file >= 0 && invitation.id);
    if (rank == 0 && named && file >= 0)
        shm_unlink(invitation.path);
    if (!shared && file >= 0)
        close(file);
    *id = invitation.id;
    return shared ? file : -1;
}

bool rdp_segment_create(MPI_Comm node, bool willing, size_t bytes, size_t own_offset,
                        size_t own_bytes, rdp_segment *segment)
{
    /* A name is the second choice, for ranks that cannot see each other in /proc. It lasts only
     * until all have opened it. */
    uint64_t id;
    int file = share_file(node, false, willing, bytes, &id);
    if (file < 0)
        file = share_file(node, true, willing, bytes, &id);
    if (file < 0)
        return false;

    void *base = MAP_FAILED;
    if (reserve(file, own_offset, own_bytes))
        base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    close(file);
    if (rdp_all_agree(node, base != MAP_FAILED)) {
        *segment = (rdp_segment){base, bytes, id};
        return true;
    }
    if (base != MAP_FAILED)
        munmap(base, bytes);
    return false;
}

void rdp_segment_unmap(rdp_segment *segment)
{
    if (segment->base)
        munmap(segment->base, segment->bytes);
    segment->base = NULL;
}
