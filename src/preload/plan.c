#include "preload/plan.h"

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

rdp_plan *rdp_plan_make(rdp_plans *plans, MPI_Op op, MPI_Datatype type)
{
    rdp_plan *plan = &plans->passing;
    plan->layout.size = 0;
    if (RDP_IS_NULL(type, MPI_DATATYPE_NULL) || RDP_IS_NULL(op, MPI_OP_NULL) || op == MPI_REPLACE ||
        op == MPI_NO_OP)
        return plan;
    bool builtin = rdp_is_builtin(op), predefined = is_predefined(type);
    if (predefined) {
        plan = &plans->remembered[plans->next];
        plans->next = (plans->next + 1) % RDP_PLAN_COUNT;
        plans->known += plans->known < RDP_PLAN_COUNT;
    } else if (builtin) {
        return plan;
    }
    plan->op = op;
    plan->type = type;
    plan->builtin = builtin;
    plan->predefined = predefined;
    if (builtin)
        rdp_method_of_builtin(&plan->method, op, type);
    if (rdp_layout_of(type, &plan->layout) || plan->layout.size < 0 ||
        (builtin && (!plan->method.element.size || depends_on_cuts(op, (size_t)plan->layout.size))))
        plan->layout.size = 0;
    return plan;
}
