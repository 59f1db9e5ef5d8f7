#include "preload/pairing.h"
#include "devices/recipe.h"

rdp_pairing *rdp_pairing_make(rdp_pairings *pairings, MPI_Op op, MPI_Datatype type)
{
    rdp_pairing *pairing = &pairings->passing;
    pairing->layout.size = 0;
    if (RDP_IS_NULL(type, MPI_DATATYPE_NULL) || RDP_IS_NULL(op, MPI_OP_NULL) || op == MPI_REPLACE ||
        op == MPI_NO_OP)
        return pairing;
    bool builtin = rdp_is_builtin(op);
    bool predefined = rdp_combiner_is_predefined(rdp_combiner_of(type));
    if (predefined) {
        pairing = &pairings->remembered[pairings->next];
        pairings->next = (pairings->next + 1) % RDP_PAIRING_COUNT;
        pairings->known += pairings->known < RDP_PAIRING_COUNT;
    } else if (builtin) {
        return pairing;
    }
    pairing->op = op;
    pairing->type = type;
    pairing->builtin = builtin;
    pairing->predefined = predefined;
    if (builtin)
        rdp_method_of_builtin(&pairing->method, op, type);
    if (rdp_layout_of(type, &pairing->layout) || pairing->layout.size < 0 ||
        (builtin && !pairing->method.element.size))
        pairing->layout.size = 0;
    return pairing;
}
