#include "ops/create.h"

#include <stdbool.h>
#include <stdio.h>

static const struct {
    size_t size;
    MPI_Datatype mpi;
} types[] = {
    [REDOP_TYPE_INT8] = {1, MPI_INT8_T},   [REDOP_TYPE_UINT8] = {1, MPI_UINT8_T},
    [REDOP_TYPE_INT16] = {2, MPI_INT16_T}, [REDOP_TYPE_UINT16] = {2, MPI_UINT16_T},
    [REDOP_TYPE_INT32] = {4, MPI_INT32_T}, [REDOP_TYPE_UINT32] = {4, MPI_UINT32_T},
    [REDOP_TYPE_INT64] = {8, MPI_INT64_T}, [REDOP_TYPE_UINT64] = {8, MPI_UINT64_T},
    [REDOP_TYPE_FLOAT] = {4, MPI_FLOAT},   [REDOP_TYPE_DOUBLE] = {8, MPI_DOUBLE},
};

size_t rdp_type_size(redop_type type)
{
    return (size_t)type < sizeof types / sizeof *types ? types[type].size : 0;
}

rdp_element rdp_indexed_element(redop_type type, size_t repeat)
{
    static const redop_field of_float[] = {
        {.offset = offsetof(redop_indexed_float, value), REDOP_TYPE_FLOAT, 1},
        {.offset = offsetof(redop_indexed_float, index), REDOP_TYPE_INT64, 1}};
    static const redop_field of_double[] = {
        {.offset = offsetof(redop_indexed_double, value), REDOP_TYPE_DOUBLE, 1},
        {.offset = offsetof(redop_indexed_double, index), REDOP_TYPE_INT64, 1}};
    if (type == REDOP_TYPE_FLOAT)
        return (rdp_element){sizeof(redop_indexed_float), repeat, of_float, 2};
    return (rdp_element){sizeof(redop_indexed_double), repeat, of_double, 2};
}

/* Open MPI 5 can deliver unaligned values to the wrong place, unless it takes them for bytes.
 * That suits every MPI. */
static bool travels_as_bytes(const redop_field *field, size_t element_size)
{
    size_t width = types[field->type].size;
    return field->offset % width != 0 || element_size % width != 0;
}

static int set_type(redop_op *op, const rdp_element *element)
{
    int lengths[REDOP_MAX_FIELDS];
    MPI_Aint offsets[REDOP_MAX_FIELDS];
    MPI_Datatype members[REDOP_MAX_FIELDS];
    for (size_t i = 0; i < element->field_count; i++) {
        const redop_field *field = &element->fields[i];
        bool as_bytes = travels_as_bytes(field, element->size);
        lengths[i] = (int)(field->count * (as_bytes ? types[field->type].size : 1));
        offsets[i] = (MPI_Aint)field->offset;
        members[i] = as_bytes ? MPI_BYTE : types[field->type].mpi;
    }
    MPI_Datatype fields = MPI_DATATYPE_NULL, one = fields, all = fields;
    int code =
        MPI_Type_create_struct((int)element->field_count, lengths, offsets, members, &fields);
    if (code == MPI_SUCCESS)
        code = MPI_Type_create_resized(fields, 0, (MPI_Aint)element->size, &one);
    if (code == MPI_SUCCESS && element->repeat > 1)
        code = MPI_Type_contiguous((int)element->repeat, one, &all);
    int status = code == MPI_SUCCESS
                     ? redop_set_mpi_type(op, element->repeat > 1 ? all : one)
                     : redop_fail(REDOP_ERR_MPI, "MPI cannot make the datatype: code %d", code);
    MPI_Datatype made[] = {all, one, fields};
    for (size_t i = 0; i < sizeof made / sizeof *made; i++)
        if (made[i] != MPI_DATATYPE_NULL)
            MPI_Type_free(&made[i]);
    return status;
}

static bool runs_on_old_mpich(void)
{
    char banner[MPI_MAX_LIBRARY_VERSION_STRING] = "";
    MPI_Get_library_version(banner, &(int){0});
    int major, minor;
    return sscanf(banner, "MPICH Version: %d.%d", &major, &minor) == 2 && major * 100 + minor < 401;
}

/* Open MPI's ring allreduce and MPICH 5's shared-memory reduce corrupt the heap if a datatype's
 * first bytes are a hole. Both are taken only for an op that commutes. MPICH 4.0 has the opposite
 * fault: it scatters such a datatype wrongly unless the op commutes. */
static unsigned flags_for(const rdp_element *element)
{
    return element->fields[0].offset > 0 && !runs_on_old_mpich() ? 0 : REDOP_COMMUTES;
}

int rdp_ops_create(const char *caller, const redop_kernel *kernel, const void *state,
                   const rdp_element *element, redop_op **op)
{
    if (!op)
        return redop_fail(REDOP_ERR_ARG, "%s: op is NULL: pass the address of a redop_op *",
                          caller);
    redop_op *made = NULL;
    int status = element ? redop_create_kernel_sized(kernel, element->size * element->repeat, state,
                                                     flags_for(element), &made)
                         : redop_create_kernel(kernel, state, REDOP_COMMUTES, &made);
    if (!status && element)
        status = set_type(made, element);
    if (status) {
        redop_fail(status, "%s: %s", caller, redop_last_error());
        redop_free(&made);
        return status;
    }
    *op = made;
    return REDOP_SUCCESS;
}

int rdp_ops_check_values(const char *caller, const double *values, size_t count)
{
    if (!values && count > 0)
        return redop_fail(REDOP_ERR_ARG, "%s: values is NULL, but count is %zu", caller, count);
    if (count > PTRDIFF_MAX / sizeof *values)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: count is %zu, more than memory holds: is it negative?", caller,
                          count);
    return REDOP_SUCCESS;
}
