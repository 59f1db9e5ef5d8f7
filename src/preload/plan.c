#include "preload/plan.h"
#include "coll/arguments.h"
#include "coll/builtin.h"
#include "core/wrap.h"

static bool is_predefined(MPI_Datatype type)
{
    int combiner;
#if MPI_VERSION >= 4
    MPI_Count sizes[4];
    PMPI_Type_get_envelope_c(type, sizes, sizes + 1, sizes + 2, sizes + 3, &combiner);
#else
    int sizes[3];
    PMPI_Type_get_envelope(type, sizes, sizes + 1, sizes + 2, &combiner);
#endif
    return combiner == MPI_COMBINER_NAMED;
}

/* Open MPI's vector loops saturate 8- and 16-bit sums where its scalar ones wrap round, so its
 * result depends on how the buffer is cut up. */
static bool depends_on_cuts(MPI_Op op, size_t size)
{
#ifdef OPEN_MPI
    return op == MPI_SUM && size < 4;
#else
    (void)op;
    (void)size;
    return false;
#endif
}

/* Only a communication call can tell. MPICH 5 returns success once the program's error handler has
 * run, but then it has not filled in the status. */
static int check_committed(MPI_Datatype type, MPI_Comm comm)
{
    char unused;
    MPI_Status status = {.MPI_SOURCE = 0};
    int code = PMPI_Recv(&unused, 1, type, MPI_PROC_NULL, 0, comm, &status);
    return code == MPI_SUCCESS && status.MPI_SOURCE != MPI_PROC_NULL ? MPI_ERR_TYPE : code;
}

int rdp_plan_make(rdp_plans *plans, MPI_Op op, MPI_Datatype type, MPI_Comm comm, rdp_plan **made)
{
    rdp_plan *plan = *made = &plans->passing;
    plan->element.size = 0;
    if (RDP_IS_NULL(type, MPI_DATATYPE_NULL) || RDP_IS_NULL(op, MPI_OP_NULL) || op == MPI_REPLACE ||
        op == MPI_NO_OP)
        return MPI_SUCCESS;
    bool builtin = rdp_op_is_builtin(op);
    if (is_predefined(type)) {
        plan = *made = &plans->remembered[plans->next];
        plans->next = (plans->next + 1) % RDP_PLAN_COUNT;
        plans->known += plans->known < RDP_PLAN_COUNT;
    } else if (builtin) {
        return MPI_SUCCESS;
    }
    plan->key = op;
    plan->type = type;
    plan->builtin = builtin;
    rdp_wrap_init(&plan->op, op, builtin);
    if (rdp_element_of("", &plan->op, type, &plan->element) ||
        depends_on_cuts(op, plan->element.size))
        plan->element.size = 0;
    if (plan == &plans->passing && plan->element.size)
        return check_committed(type, comm);
    return MPI_SUCCESS;
}
