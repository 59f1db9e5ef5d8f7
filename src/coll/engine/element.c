#include "coll/engine/element.h"
#include "devices/builtin.h"
#include "devices/cpu/cpu.h"

/* Padded elements are read whole, and a hole as large as a page may not be mapped. */
enum { MOST_HOLE_BYTES = 4095 };

static int use_builtin(const char *caller, MPI_Op op, MPI_Datatype type, rdp_element *element)
{
    if (rdp_builtin_fit(op, type) == RDP_FIT_NO) {
        char name[MPI_MAX_OBJECT_NAME];
        rdp_type_name(type, name);
        return RDP_FAIL(REDOP_ERR_TYPE, "%s: MPI does not define this built-in op on %s", caller,
                        name);
    }
    const redop_kernel *kernel = rdp_builtin_kernel(op, type, element->size);
    if (!kernel)
        return REDOP_SUCCESS;
    element->misalignment = kernel->element_alignment - 1;
    element->loop = rdp_cpu_builtin_loop(kernel);
    return REDOP_SUCCESS;
}

static rdp_form form_of(const rdp_typemap *map, bool is_foreign)
{
    const rdp_layout *layout = &map->layout;
    if (map->hash == 0 || layout->size == 0)
        return RDP_DENSE;
    if (is_foreign || layout->size > layout->extent || layout->first < 0 ||
        layout->end > layout->extent || layout->extent - layout->size > MOST_HOLE_BYTES)
        return RDP_PACKED;
    return rdp_layout_is_dense(layout) ? RDP_DENSE : RDP_PADDED;
}

static __attribute__((noinline)) int examine(const char *caller, const redop_op *op,
                                             MPI_Datatype type, rdp_element *element)
{
    const rdp_typemap *map;
    int status = rdp_typemap_find(type, &map);
    if (status)
        return status;
    element->is_foreign = op->wraps && !rdp_op_is_builtin(op->mpi_op);
    element->form = form_of(map, element->is_foreign);
    element->size = (size_t)(element->form == RDP_PADDED ? map->layout.extent : map->layout.size);
    element->layout = element->form == RDP_PACKED ? 0 : map->hash;
    if (op->kernel)
        status = rdp_kernel_check_type(op, type, &(rdp_margins){0, 0});
    else if (op->wraps && !element->is_foreign)
        status = use_builtin(caller, op->mpi_op, type, element);
    if (element->form == RDP_PACKED)
        element->loop = NULL;
    return status || element->form == RDP_DENSE ? status : rdp_typemap_hold(type, &element->map);
}

/* Programs repeat themselves. A built-in op's datatype is predefined, so neither handle is reused.
 */
static int recall_builtin(const char *caller, const redop_op *op, MPI_Datatype type,
                          rdp_element *element)
{
    enum { REMEMBERED = 4 };
    static _Thread_local struct answers {
        unsigned count;
        struct answer {
            MPI_Op op;
            MPI_Datatype type;
            rdp_element element;
        } each[REMEMBERED];
    } answers;
    struct answers *known = &answers;
    for (unsigned i = 0; i < known->count && i < REMEMBERED; i++) {
        if (known->each[i].op == op->mpi_op && known->each[i].type == type) {
            *element = known->each[i].element;
            return REDOP_SUCCESS;
        }
    }
    int status = examine(caller, op, type, element);
    if (!status && element->loop && !element->map && rdp_scalar_of(type) != REDOP_SCALAR_NONE_)
        known->each[known->count++ % REMEMBERED] = (struct answer){op->mpi_op, type, *element};
    return status;
}

int rdp_element_examine(const char *caller, const redop_op *op, MPI_Datatype type,
                        rdp_element *element)
{
    if (op->merge)
        return rdp_op_refuse_merge(caller);
    if (type == MPI_DATATYPE_NULL)
        return RDP_FAIL(REDOP_ERR_TYPE, "%s: type is MPI_DATATYPE_NULL", caller);
    return op->wraps ? recall_builtin(caller, op, type, element)
                     : examine(caller, op, type, element);
}
