/* Every way to start a child, from a program linked with the heap library. */
#include "probes.h"

#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

static char *block;

static void allocate_block(void)
{
    block = memset(valloc(MIB), 7, MIB);
    EXPECT(rdp_place_of(block, MIB), "the block is not shared");
}

static bool use_the_heap(void)
{
    bool right = holds_only(block, MIB, 7);
    char *grown = realloc(memset(block, 8, MIB), 3 * MIB), *zeroes = calloc(1, MIB);
    right = right && holds_only(grown, MIB, 8) && holds_only(zeroes, MIB, 0);
    free(grown);
    free(zeroes);
    return right;
}

TEST(a_child_has_a_heap_of_its_own)
{
    allocate_block();
    EXPECT(holds_in_child(use_the_heap) && holds_only(block, MIB, 7), "after fork");
#if __GLIBC_PREREQ(2, 34)
    pid_t child = _Fork();
    if (child == 0)
        _exit(!holds_only(block, MIB, 7) || !memset(block, 8, MIB));
    EXPECT(succeeded(child) && holds_only(block, MIB, 7), "after _Fork");
#endif
    free(block);
}

static long page_faults(void)
{
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_minflt;
}

TEST(a_command_costs_no_copy_and_gets_no_descriptor)
{
    block = memset(malloc(16 * MIB), 0, 16 * MIB);
    static const char command[] = "! ls -l /proc/$$/fd/ | grep memfd:redop";
    memcpy(block, command, sizeof command);
    long before = page_faults();
    EXPECT(system(block) == 0 && pclose(popen(block, "r")) == 0, "the command failed");
    EXPECT(page_faults() - before < 500, "the heap was copied");
    free(block);
}

static void write_guard(void)
{
    signal(SIGSEGV, SIG_DFL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    *(volatile char *)block = 1;
}

TEST(protection_passes_to_a_child_and_ends_with_the_block)
{
    for (int with_fork = 0; with_fork < 2; with_fork++) {
        allocate_block();
        EXPECT(mprotect(block, 1, PROT_READ) == 0 && holds_only(block, MIB, 7), "contents lost");
        EXPECT(!rdp_place_of(block, MIB), "peers would read a private block");
        pid_t child = with_fork ? fork() : -1;
        if (child == 0) {
            write_guard();
            _exit(0);
        }
        int status;
        EXPECT(!with_fork || (waitpid(child, &status, 0) == child && WTERMSIG(status) == SIGSEGV),
               "the child wrote to a protected page");
        free(block);
        allocate_block();
        EXPECT(holds_in_child(use_the_heap) && holds_only(block, MIB, 7),
               "the next block is wrong");
        free(block);
    }
}

static bool forked_well;

static void fork_here(void)
{
    volatile int on_stack = 1;
    pid_t child = fork();
    if (child == 0)
        _exit(on_stack++ != 1 || !use_the_heap());
    forked_well = succeeded(child) && on_stack == 1;
}

TEST(a_coroutine_may_fork_on_a_stack_from_malloc)
{
    allocate_block();
    static ucontext_t caller, coroutine;
    getcontext(&coroutine);
    coroutine.uc_stack = (stack_t){.ss_sp = malloc(MIB), .ss_size = MIB};
    coroutine.uc_link = &caller;
    makecontext(&coroutine, fork_here, 0);
    swapcontext(&caller, &coroutine);
    EXPECT(forked_well && holds_only(block, MIB, 7), "the two shared a stack");
    free(coroutine.uc_stack.ss_sp);
    free(block);
}

static void *fork_in_thread(void *unused)
{
    fork_here();
    return unused;
}

TEST(a_thread_may_have_a_stack_from_malloc)
{
    allocate_block();
    void *stack = valloc(MIB);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    pthread_attr_setstack(&attributes, stack, MIB);
    EXPECT(!rdp_place_of(stack, MIB), "a thread's stack is shared");
    forked_well = false;
    pthread_create(&thread, &attributes, fork_in_thread, NULL);
    pthread_join(thread, NULL);
    EXPECT(forked_well, "the two shared a stack");
    free(stack);
    free(block);
}

static bool handlers_are_on;

static void mark_first(void)
{
    if (handlers_are_on)
        block[0] = 1;
}

static void mark_second(void)
{
    if (handlers_are_on)
        block[1] = 2;
}

/* Earlier than any library's constructor would, but for the heap library's. */
static void register_handlers(void)
{
    pthread_atfork(mark_first, NULL, mark_second);
}
__attribute__((used,
               section(".preinit_array"))) static void (*const earliest)(void) = register_handlers;

static bool has_both_marks(void)
{
    return block[0] == 1 && block[1] == 2;
}

TEST(other_fork_handlers_may_use_the_heap)
{
    allocate_block();
    handlers_are_on = true;
    EXPECT(holds_in_child(has_both_marks) && block[1] == 7, "a handler's write went astray");
    handlers_are_on = false;
    free(block);
}
