#include "memory/copies.h"

#include <errno.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <sys/prctl.h>
#include <sys/uio.h>
#include <sys/wait.h>
#include <unistd.h>

typedef ssize_t copy_fn(pid_t, const struct iovec *, unsigned long, const struct iovec *,
                        unsigned long, unsigned long);

/* One call moves less than 2 GiB. */
static bool copy_all(copy_fn *copy, pid_t process, char *here, uint64_t there, size_t bytes)
{
    for (size_t done = 0; done < bytes;) {
        struct iovec local = {here + done, bytes - done};
        struct iovec remote = {(void *)(uintptr_t)(there + done), bytes - done};
        ssize_t now = copy(process, &local, 1, &remote, 1, 0);
        if (now <= 0)
            return false;
        done += (size_t)now;
    }
    return true;
}

bool rdp_copy_from(pid_t process, void *to, uint64_t address, size_t bytes)
{
    return copy_all(process_vm_readv, process, to, address, bytes);
}

bool rdp_copy_to(pid_t process, uint64_t address, const void *from, size_t bytes)
{
    return copy_all(process_vm_writev, process, (char *)from, address, bytes);
}

static int try_both_ways(void *unused)
{
    (void)unused;
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, NULL);
    prctl(PR_SET_DUMPABLE, 0);
    char from = 0, to;
    pid_t self = getpid();
    _exit(!rdp_copy_from(self, &to, (uintptr_t)&from, 1) ||
          !rdp_copy_to(self, (uintptr_t)&to, &from, 1));
}

static bool is_safe;

/* A filter cannot be read, so a child takes the risk. It runs no fork handler, raises no SIGCHLD,
 * and is hidden from the program's calls of wait. */
static void find_out(void)
{
    static _Alignas(64) char stack[32 << 10];
    is_safe = prctl(PR_GET_SECCOMP) == 0;
    if (is_safe)
        return;
    int status;
    pid_t child = clone(try_both_ways, stack + sizeof stack, CLONE_VFORK, NULL);
    is_safe =
        child > 0 && TEMP_FAILURE_RETRY(waitpid(child, &status, __WCLONE)) == child && status == 0;
}

bool rdp_copies_are_safe_to_try(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_out);
    return is_safe;
}
