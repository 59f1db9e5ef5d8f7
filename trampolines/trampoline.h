/* Turns "function + pointer" into a bare function of four pointers, the shape of MPI_User_function
 * and MPI_User_function_c. Thread-safe; a call takes no lock and allocates nothing. */
#ifndef RDP_TRAMPOLINE_H
#define RDP_TRAMPOLINE_H

#include <stdbool.h>

#define RDP_THUNK_COUNT 1024

typedef void rdp_target_fn(void *in, void *inout, void *length, void *type, void *context);
typedef void rdp_entry_fn(void *in, void *inout, void *length, void *type);

/* The caller fills in target and context, and keeps the struct at one address while it is bound. */
typedef struct rdp_trampoline {
    rdp_target_fn *target;
    void *context;
    rdp_entry_fn *entry;
    void *closure; /* libffi's writable view; NULL for a thunk */
    int thunk;
} rdp_trampoline;

/* Each sets entry, or returns false if it has none to give. */
bool rdp_closure_bind(rdp_trampoline *trampoline);
bool rdp_thunk_bind(rdp_trampoline *trampoline);

void rdp_closure_unbind(rdp_trampoline *trampoline);
void rdp_thunk_unbind(rdp_trampoline *trampoline);

static inline void rdp_trampoline_unbind(rdp_trampoline *trampoline)
{
    if (trampoline->closure)
        rdp_closure_unbind(trampoline);
    else if (trampoline->entry)
        rdp_thunk_unbind(trampoline);
}

#endif
