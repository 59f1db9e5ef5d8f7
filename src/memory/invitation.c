#include "memory/invitation.h"
#include "memory/process.h"

#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

/* For an owner that is out of descriptors, and so cannot answer. */
enum { PATIENCE_SECONDS = 5 };

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static int depth, listener = -1;
static pthread_t server;

/* One byte, with room for one descriptor. */
typedef struct parcel {
    struct msghdr message;
    struct iovec part;
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(int))];
    char byte;
} parcel;

static void wrap(parcel *p)
{
    memset(p, 0, sizeof *p);
    p->part = (struct iovec){&p->byte, 1};
    p->message = (struct msghdr){.msg_iov = &p->part,
                                 .msg_iovlen = 1,
                                 .msg_control = p->control,
                                 .msg_controllen = sizeof p->control};
}

uint64_t rdp_invitation_id(void)
{
    return rdp_arena_token(rdp_process_arena()) + (uintptr_t)&listener * 0x9e3779b97f4a7c15u;
}

static struct sockaddr_un address_of(uint64_t id)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    snprintf(address.sun_path, sizeof address.sun_path, "/dev/shm/redop-%016" PRIx64, id);
    return address;
}

static bool is_same_user(int connection)
{
    struct ucred other;
    socklen_t size = sizeof other;
    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &other, &size) == 0 &&
           other.uid == geteuid();
}

static void send_file(int connection)
{
    int descriptor = rdp_file_descriptor(&rdp_process_arena()->file);
    if (descriptor < 0 || !is_same_user(connection))
        return;
    parcel p;
    wrap(&p);
    struct cmsghdr *header = (struct cmsghdr *)p.control;
    header->cmsg_level = SOL_SOCKET;
    header->cmsg_type = SCM_RIGHTS;
    header->cmsg_len = CMSG_LEN(sizeof descriptor);
    memcpy(CMSG_DATA(header), &descriptor, sizeof descriptor);
    sendmsg(connection, &p.message, MSG_NOSIGNAL);
}

/* Ends when the listener is shut down, or cannot accept. */
static void *serve(void *unused)
{
    for (;;) {
        int connection = accept4(listener, NULL, NULL, SOCK_CLOEXEC);
        if (connection < 0 && errno != EINTR && errno != ECONNABORTED)
            break;
        if (connection >= 0) {
            send_file(connection);
            close(connection);
        }
    }
    shutdown(listener, SHUT_RDWR);
    return unused;
}

static bool start_server(void)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    bool started = pthread_create(&server, NULL, serve, NULL) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

static void open_listener(void)
{
    struct sockaddr_un address = address_of(rdp_invitation_id());
    listener = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (listener < 0)
        return;
    bool bound = fchmod(listener, 0600) == 0 &&
                 bind(listener, (struct sockaddr *)&address, sizeof address) == 0;
    if (bound && listen(listener, SOMAXCONN) == 0 && start_server())
        return;
    if (bound)
        unlink(address.sun_path);
    close(listener);
    listener = -1;
}

void rdp_shared_invite(void)
{
    pthread_mutex_lock(&lock);
    if (depth++ == 0 && rdp_arena_open(rdp_process_arena()))
        open_listener();
    pthread_mutex_unlock(&lock);
}

void rdp_shared_uninvite(void)
{
    pthread_mutex_lock(&lock);
    if (--depth == 0 && listener >= 0) {
        struct sockaddr_un address = address_of(rdp_invitation_id());
        unlink(address.sun_path);
        shutdown(listener, SHUT_RDWR);
        pthread_join(server, NULL);
        close(listener);
        listener = -1;
    }
    pthread_mutex_unlock(&lock);
}

static int receive_file(int connection)
{
    parcel p;
    wrap(&p);
    int descriptor = -1;
    if (TEMP_FAILURE_RETRY(recvmsg(connection, &p.message, MSG_CMSG_CLOEXEC)) != 1)
        return -1;
    struct cmsghdr *header = CMSG_FIRSTHDR(&p.message);
    if (header && header->cmsg_type == SCM_RIGHTS && header->cmsg_len == CMSG_LEN(sizeof(int)))
        memcpy(&descriptor, CMSG_DATA(header), sizeof descriptor);
    return descriptor;
}

int rdp_invitation_accept(uint64_t id)
{
    struct sockaddr_un address = address_of(id);
    int descriptor = -1, connection = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return -1;
    struct timeval patience = {.tv_sec = PATIENCE_SECONDS};
    setsockopt(connection, SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
    if (TEMP_FAILURE_RETRY(connect(connection, (struct sockaddr *)&address, sizeof address)) == 0 &&
        is_same_user(connection))
        descriptor = receive_file(connection);
    close(connection);
    return descriptor;
}
