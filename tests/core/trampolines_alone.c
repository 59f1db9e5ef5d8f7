/* Checks both kinds of trampoline with neither MPI nor the library, so that another architecture
 * can be tried. */
#include "trampoline.h"

#include <stdio.h>

static rdp_trampoline trampolines[RDP_THUNK_COUNT];
static void *received[5];

static void receive(void *in, void *inout, void *length, void *type, void *context)
{
    received[0] = in;
    received[1] = inout;
    received[2] = length;
    received[3] = type;
    received[4] = context;
}

static bool works(bool (*bind)(rdp_trampoline *))
{
    bool right = true;
    for (rdp_trampoline *t = trampolines; t < trampolines + RDP_THUNK_COUNT; t++) {
        *t = (rdp_trampoline){.target = receive, .context = t};
        if (!bind(t))
            return false;
    }
    for (rdp_trampoline *t = trampolines; t < trampolines + RDP_THUNK_COUNT; t++) {
        char arguments[4];
        t->entry(arguments, arguments + 1, arguments + 2, arguments + 3);
        for (int i = 0; i < 4; i++)
            right = right && received[i] == arguments + i;
        right = right && received[4] == t;
        received[0] = NULL;
        rdp_trampoline_unbind(t);
    }
    return right;
}

int main(void)
{
    bool closures = works(rdp_closure_bind), thunks = works(rdp_thunk_bind);
    printf("libffi closures: %s\nthunks: %s\n", closures ? "ok" : "FAILED",
           thunks ? "ok" : "FAILED");
    return !(closures && thunks);
}
