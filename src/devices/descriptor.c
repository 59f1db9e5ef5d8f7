#include "devices/descriptor.h"
#include "core/error.h"

#include <string.h>

/* The first release's descriptor ends with free_state. */
enum { LEAST_SIZE = offsetof(redop_kernel, free_state) + sizeof(void (*)(void)) };

int rdp_descriptor_read(const char *caller, const redop_kernel *given, redop_kernel *copy)
{
    if (!given)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: kernel is NULL", caller);
    if (given->abi != REDOP_KERNEL_ABI_ || given->size < LEAST_SIZE)
        return RDP_FAIL(REDOP_ERR_ABI,
                        "%s: the kernel has ABI version %u and %u bytes, and this redop takes "
                        "version %d and at least %d: rebuild the program against this redop",
                        caller, given->abi, given->size, REDOP_KERNEL_ABI_, LEAST_SIZE);
    if (given->state_size > REDOP_MAX_STATE_SIZE)
        return RDP_FAIL(REDOP_ERR_LIMIT,
                        "%s: kernel %s has %zu bytes of state, and the limit is %d: use "
                        "redop_create for larger data",
                        caller, given->name, given->state_size, REDOP_MAX_STATE_SIZE);
    memset(copy, 0, sizeof *copy);
    memcpy(copy, given, given->size < sizeof *copy ? given->size : sizeof *copy);
    copy->size = sizeof *copy;
    return REDOP_SUCCESS;
}
