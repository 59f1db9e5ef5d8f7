/* Builds the library's reader as a later release would, with a field added to redop_kernel, and
 * gives it what the first release's macros made. */
#include "harness.h"

#include <sys/mman.h>
#include <unistd.h>

#define free_state free_state)(const void *); void (*added
#include <redop/detail/descriptor.h>
#undef free_state

#include "devices/descriptor.c" // NOLINT(bugprone-suspicious-include)

void rdp_claim_message(void)
{
}

struct first_release {
    unsigned abi, size;
    const char *name, *text;
    int form, scalar;
    size_t element_size, element_alignment, state_size;
    void *loops[6];
    const void *offload;
    void (*free_state)(const void *);
};

static void drop(const void *state)
{
    (void)state;
}

TEST(a_smaller_descriptor_is_read_to_its_end_and_no_further)
{
    ck_assert_uint_gt(sizeof(redop_kernel), sizeof(struct first_release));
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    char *map = mmap(NULL, 2 * page, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(map != MAP_FAILED && mprotect(map + page, page, PROT_NONE) == 0);
    struct first_release *old = (struct first_release *)(map + page) - 1;
    *old = (struct first_release){1, sizeof *old, "old", .state_size = 24, .free_state = drop};

    redop_kernel copy;
    memset(&copy, 0xff, sizeof copy);
    EXPECT_OK(rdp_descriptor_read("", (const redop_kernel *)old, &copy));
    ck_assert(copy.name == old->name && copy.state_size == 24 && copy.free_state == drop);
    ck_assert(!copy.added);
    old->size--;
    EXPECT_ERROR(rdp_descriptor_read("", (const redop_kernel *)old, &copy), REDOP_ERR_ABI,
                 "rebuild");
    munmap(map, 2 * page);
}
