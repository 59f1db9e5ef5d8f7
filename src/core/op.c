/* Makes ops, and gives MPI a way to call them. */
#include "core/op.h"
#include "core/lifetime.h"
#include "core/objects.h"
#include "core/runtime.h"
#include "core/settings.h"

#include <stdlib.h>

#if MPI_VERSION >= 4
typedef MPI_Count call_length;
#define CREATE_MPI_OP(entry, commutes, op)                                                         \
    RDP_MPI(MPI_Op_create_c, (MPI_User_function_c *)(void (*)(void))(entry), commutes, op)
#else
typedef int call_length;
#define CREATE_MPI_OP(entry, commutes, op)                                                         \
    RDP_MPI(MPI_Op_create, (MPI_User_function *)(void (*)(void))(entry), commutes, op)
#endif

enum { TRAMPOLINE_ANY = -1, TRAMPOLINE_LIBFFI, TRAMPOLINE_STATIC };
static const char *const trampoline_names[] = {"libffi", "static", NULL};

static void called_by_mpi(void *in, void *inout, void *length, void *type, void *context)
{
    call_length count = *(const call_length *)length;
    if (count <= 0)
        return;
    int status = rdp_op_apply(context, in, inout, (size_t)count, *(const MPI_Datatype *)type);
    if (status)
        rdp_raise(status);
}

static int bind_trampoline(rdp_trampoline *trampoline)
{
    int kind = TRAMPOLINE_ANY;
    int status = rdp_setting_choice("REDOP_TRAMPOLINE", trampoline_names, &kind);
    if (status)
        return status;
    if (kind != TRAMPOLINE_STATIC && rdp_closure_bind(trampoline))
        return REDOP_SUCCESS;
    if (kind == TRAMPOLINE_LIBFFI)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "libffi cannot allocate a closure: unset "
                                             "REDOP_TRAMPOLINE to fall back on compiled thunks");
    if (rdp_thunk_bind(trampoline))
        return REDOP_SUCCESS;
    rdp_lifetime_sweep_all();
    if (rdp_thunk_bind(trampoline))
        return REDOP_SUCCESS;
    return RDP_FAIL(REDOP_ERR_LIMIT, "all %d compiled thunks are in use, and %s: free some ops",
                    RDP_THUNK_COUNT,
                    kind == TRAMPOLINE_STATIC ? "REDOP_TRAMPOLINE=static rules out libffi"
                                              : "libffi cannot allocate a closure");
}

int redop_get_trampoline(const char **name)
{
    if (!name)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_get_trampoline: name is NULL");
    rdp_trampoline trial = {.target = called_by_mpi};
    int status = bind_trampoline(&trial);
    if (status)
        return status;
    *name = trampoline_names[trial.closure ? TRAMPOLINE_LIBFFI : TRAMPOLINE_STATIC];
    rdp_trampoline_unbind(&trial);
    return REDOP_SUCCESS;
}

/* libredop-preload.so has this. It cuts up only the buffers of ops that it knows to be redop's. */
__attribute__((weak, visibility("default"))) void redop_preload_note_op(const MPI_Op *op);

static int create_mpi_op(redop_op *op)
{
    op->trampoline = (rdp_trampoline){.target = called_by_mpi, .context = op};
    int status = bind_trampoline(&op->trampoline);
    if (!status)
        status = CREATE_MPI_OP(op->trampoline.entry, op->commutes, &op->mpi_op);
    if (status)
        rdp_trampoline_unbind(&op->trampoline);
    else if (redop_preload_note_op)
        redop_preload_note_op(&op->mpi_op);
    return status;
}

int rdp_op_create(const redop_op *model, uintptr_t code, redop_op **op)
{
    redop_op *made = malloc(sizeof *made);
    if (!made)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory for an op");
    *made = *model;
    int status = made->wraps ? REDOP_SUCCESS : create_mpi_op(made);
    if (status) {
        free(made);
        return status;
    }
    made->objects[0] = rdp_object_hold(code);
    made->objects[1] = made->kernel ? NULL : rdp_object_hold((uintptr_t)made->free_data);
    rdp_lifetime_begin(made);
    *op = made;
    return REDOP_SUCCESS;
}

int rdp_op_check_create(const char *caller, unsigned flags, redop_op *const *op)
{
    if (!op)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: op is NULL: pass the address of a redop_op *", caller);
    if (flags & ~REDOP_COMMUTES)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: unknown flags 0x%x: pass 0 or REDOP_COMMUTES", caller,
                        flags);
    return rdp_runtime_require(caller);
}

int rdp_op_check(const char *caller, const redop_op *op)
{
    if (!op)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: op is NULL", caller);
    int status = rdp_runtime_require(caller);
    return !status && op->ended ? rdp_op_refuse_ended(caller) : status;
}

int rdp_op_refuse_ended(const char *caller)
{
    return RDP_FAIL(REDOP_ERR_STATE, "%s: the op ended when MPI did: create it again", caller);
}

int rdp_op_refuse_merge(const char *caller)
{
    return RDP_FAIL(REDOP_ERR_ARG, "%s: a merge op is only for redop_reducev and redop_allreducev",
                    caller);
}

MPI_Op redop_mpi_op(const redop_op *op)
{
    return op ? op->mpi_op : MPI_OP_NULL;
}

MPI_Datatype redop_mpi_type(const redop_op *op)
{
    return op ? op->type : MPI_DATATYPE_NULL;
}
