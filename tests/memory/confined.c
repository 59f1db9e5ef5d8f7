/* Processes that are limited, filtered or hidden from each other. Each is a forked child of one
 * that has shared nothing, and so starts afresh. The last tests need root. */
#include "probes.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { NOBODY = 65534, MARK = 42 };

/* A process with one marked block, which then invites ('i') and uninvites ('u') when told. */
typedef struct owner {
    rdp_owner about;
    rdp_place place;
    pid_t process;
    int line;
} owner;

static owner start_owner(bool (*confine)(void))
{
    owner o = {0};
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM, 0, ends) != 0)
        abort();
    pid_t process = fork();
    if (process == 0) {
        close(ends[0]);
        if (confine && !confine())
            _exit(1);
        rdp_shared_describe(&o.about);
        o.place = rdp_place_of(memset(rdp_shared_allocate(KIB), MARK, KIB), KIB);
        send(ends[1], &o, sizeof o, 0);
        for (char order; recv(ends[1], &order, 1, 0) == 1; send(ends[1], &order, 1, 0))
            (order == 'i' ? rdp_shared_invite : rdp_shared_uninvite)();
        _exit(0);
    }
    close(ends[1]);
    if (recv(ends[0], &o, sizeof o, MSG_WAITALL) != sizeof o)
        abort();
    o.process = process;
    o.line = ends[0];
    return o;
}

static bool tell(const owner *o, char order)
{
    return send(o->line, &order, 1, 0) == 1 && recv(o->line, &order, 1, 0) == 1;
}

static bool end(const owner *o)
{
    shutdown(o->line, SHUT_RDWR);
    return close(o->line) == 0 && succeeded(o->process);
}

static bool shows_mark(rdp_peer *peer, const owner *o)
{
    return peer && holds_only(rdp_peer_map(peer, o->place, KIB), KIB, MARK);
}

static bool has_a_name(const owner *o)
{
    char path[64];
    snprintf(path, sizeof path, "/dev/shm/redop-%016llx", (unsigned long long)o->about.invitation);
    return access(path, F_OK) == 0;
}

static bool allocates(size_t bytes, bool shared)
{
    char *block;
    return !redop_alloc(bytes, MPI_COMM_SELF, &block) &&
           (rdp_place_of(memset(block, 1, bytes), bytes) != 0) == shared && !redop_dealloc(block);
}

static bool limit(int resource, size_t most)
{
    return setrlimit(resource, &(struct rlimit){most, most}) == 0;
}

static bool with_tiny_files(void)
{
    rdp_owner own;
    bool limited = limit(RLIMIT_FSIZE, 64 * KIB);
    rdp_shared_describe(&own);
    return limited && !own.domain && !rdp_shared_allocate(KIB) && allocates(MIB, false);
}

static bool with_small_files(void)
{
    return limit(RLIMIT_FSIZE, 10 * MIB) && allocates(MIB, true) && allocates(6 * MIB, false);
}

static bool without_descriptors(void)
{
    return limit(RLIMIT_NOFILE, 0) && allocates(MIB, false);
}

static bool with_few_descriptors(void)
{
    return limit(RLIMIT_NOFILE, 100) && allocates(MIB, true);
}

static bool with_little_address_space(void)
{
    return limit(RLIMIT_AS, address_space_bytes() + 40 * MIB) && rdp_shared_allocate(MIB) &&
           allocates(33 * MIB, false);
}

TEST(limits_give_ordinary_memory_and_no_signal)
{
    EXPECT(holds_in_child(with_tiny_files), "with_tiny_files");
    EXPECT(holds_in_child(with_small_files), "with_small_files");
    EXPECT(holds_in_child(without_descriptors), "without_descriptors");
    EXPECT(holds_in_child(with_few_descriptors), "with_few_descriptors");
    EXPECT(holds_in_child(with_little_address_space), "with_little_address_space");
}

static bool outlives_its_owner(void)
{
    owner first = start_owner(NULL);
    rdp_peer *peer = rdp_peer_open(&first.about);
    bool kept = kill(first.process, SIGKILL) == 0 && !end(&first) && shows_mark(peer, &first) &&
                !has_a_name(&first);
    rdp_peer_close(peer);
    owner second = start_owner(NULL);
    return kept && shows_mark(rdp_peer_open(&second.about), &second) && end(&second) &&
           !rdp_peer_open(&first.about);
}

TEST(a_dead_owners_memory_stays_while_it_is_open)
{
    EXPECT(holds_in_child(outlives_its_owner), "it went too soon, or never");
}

static bool needs_an_invitation(void)
{
    owner o = start_owner(NULL);
    o.about.process = getpid(); /* as in another process namespace */
    bool right = !rdp_peer_open(&o.about) && tell(&o, 'i') && has_a_name(&o) && tell(&o, 'u') &&
                 !has_a_name(&o) && !rdp_peer_open(&o.about) && tell(&o, 'i') && tell(&o, 'i') &&
                 tell(&o, 'u');
    rdp_peer *peer = rdp_peer_open(&o.about);
    return tell(&o, 'u') && right && shows_mark(peer, &o) && !rdp_peer_is_readable(peer) &&
           !has_a_name(&o) && end(&o);
}

TEST(a_hidden_owner_is_reached_only_while_it_invites)
{
    EXPECT(holds_in_child(needs_an_invitation), "wrong before, during or after");
}

static unsigned filtered_call, verdict;

/* 0 if the copies work, 1 if they do not. */
static int try_under_filter(void)
{
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, filtered_call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, verdict),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    owner o = start_owner(NULL);
    if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 ||
        prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){4, code}) != 0)
        return 2;
    bool readable = rdp_peer_is_readable(rdp_peer_open(&o.about));
    return end(&o) ? !readable : 2;
}

static bool copies_are_refused(void)
{
    return try_under_filter() == 1;
}

static bool copies_are_as_without_a_filter(void)
{
    owner o = start_owner(NULL);
    struct iovec none = {&o, 1};
    bool allowed = process_vm_readv(o.process, &none, 1, &none, 1, 0) == 1;
    return try_under_filter() == !allowed;
}

TEST(a_filter_that_forbids_copies_does_no_harm)
{
    const unsigned verdicts[] = {SECCOMP_RET_ERRNO | 1, SECCOMP_RET_TRAP, SECCOMP_RET_KILL_PROCESS};
    for (int i = 0; i < 6; i++) {
        filtered_call = i % 2 ? SYS_process_vm_readv : SYS_process_vm_writev;
        verdict = verdicts[i / 2];
        EXPECT(holds_in_child(copies_are_refused), "call %u, verdict %x", filtered_call, verdict);
    }
    filtered_call = SYS_acct;
    EXPECT(holds_in_child(copies_are_as_without_a_filter), "a harmless filter changed the answer");
}

static bool rename_host(void)
{
    return unshare(CLONE_NEWUTS) == 0 && sethostname("elsewhere", 9) == 0;
}

static bool mount_tiny_shm(void)
{
    return unshare(CLONE_NEWNS) == 0 && mount("", "/", "", MS_REC | MS_PRIVATE, NULL) == 0 &&
           mount("tmpfs", "/dev/shm", "tmpfs", 0, "size=64k") == 0;
}

static bool with_tiny_shm(void)
{
    return mount_tiny_shm() && allocates(4 * MIB, true);
}

/* Only this process is shown that setting. */
static bool without_overcommit(void)
{
    FILE *policy = mount_tiny_shm() ? fopen("/dev/shm/policy", "w") : NULL;
    if (!policy)
        return false;
    fputs("2\n", policy);
    fclose(policy);
    char *block;
    return mount("/dev/shm/policy", "/proc/sys/vm/overcommit_memory", "", MS_BIND, NULL) == 0 &&
           !redop_alloc(4 * MIB, MPI_COMM_SELF, &block) && shared_bytes_held() >= 4 * MIB;
}

static bool another_user_is_refused(void)
{
    owner o = start_owner(NULL);
    bool refused = tell(&o, 'i') && setuid(NOBODY) == 0 && !rdp_peer_open(&o.about);
    return tell(&o, 'u') && end(&o) && refused;
}

TEST(containers_and_other_users)
{
    if (geteuid() != 0 || !holds_in_child(rename_host) || !holds_in_child(mount_tiny_shm))
        harness_skip("only root can make namespaces and change user");
    owner owners[] = {start_owner(NULL), start_owner(NULL), start_owner(rename_host),
                      start_owner(mount_tiny_shm)};
    for (int i = 0; i < 4; i++) {
        EXPECT((owners[i].about.domain == owners[0].about.domain) == (i < 2), "owner %d", i);
        EXPECT(end(&owners[i]), "owner %d failed", i);
    }
    EXPECT(holds_in_child(with_tiny_shm), "a small /dev/shm matters");
    EXPECT(holds_in_child(without_overcommit), "a block could raise SIGBUS");
    EXPECT(holds_in_child(another_user_is_refused), "another user reached the memory");
}
