#include "memory/locality.h"

#include <linux/mempolicy.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { PAGES_A_CALL = 128 };

bool rdp_pages_are_astray(char *start, size_t bytes)
{
    unsigned node;
    int policy;
    if (syscall(SYS_getcpu, NULL, &node, NULL) != 0 ||
        syscall(SYS_get_mempolicy, &policy, NULL, 0UL, NULL, 0UL) != 0 ||
        (policy != MPOL_DEFAULT && policy != MPOL_LOCAL))
        return false;
    size_t page = (size_t)sysconf(_SC_PAGESIZE);
    for (size_t done = 0; done < bytes;) {
        void *pages[PAGES_A_CALL];
        int nodes[PAGES_A_CALL];
        unsigned long count = 0;
        for (; count < PAGES_A_CALL && done < bytes; done += page)
            pages[count++] = start + done;
        /* With no target, this only asks. */
        if (syscall(SYS_move_pages, 0L, count, pages, NULL, nodes, 0L) != 0)
            return false;
        for (unsigned long i = 0; i < count; i++)
            if (nodes[i] != (int)node)
                return true;
    }
    return false;
}
