#include "preload/plan.h"
#include "devices/recipe.h"

rdp_pairing *rdp_pairing_make(rdp_pairings *plans, MPI_Op op, MPI_Datatype type)
{
    rdp_pairing *plan = &plans->passing;
    plan->layout.size = 0;
    if (RDP_IS_NULL(type, MPI_DATATYPE_NULL) || RDP_IS_NULL(op, MPI_OP_NULL) || op == MPI_REPLACE ||
        op == MPI_NO_OP)
        return plan;
    bool builtin = rdp_is_builtin(op);
    bool predefined = rdp_combiner_is_predefined(rdp_combiner_of(type));
    if (predefined) {
        plan = &plans->remembered[plans->next];
        plans->next = (plans->next + 1) % RDP_PAIRING_COUNT;
        plans->known += plans->known < RDP_PAIRING_COUNT;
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
        (builtin && !plan->method.element.size))
        plan->layout.size = 0;
    return plan;
}
