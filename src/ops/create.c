#include "ops/create.h"

#include <stdbool.h>
#include <string.h>

/* A value of size bytes travels as one or more of `mpi`, each of `width` bytes. */
static const struct {
    size_t size, width;
    MPI_Datatype mpi;
} types[] = {
    [REDOP_TYPE_INT8] = {1, 1, MPI_INT8_T},
    [REDOP_TYPE_INT16] = {2, 2, MPI_INT16_T},
    [REDOP_TYPE_INT32] = {4, 4, MPI_INT32_T},
    [REDOP_TYPE_INT64] = {8, 8, MPI_INT64_T},
    [REDOP_TYPE_UINT8] = {1, 1, MPI_UINT8_T},
    [REDOP_TYPE_UINT16] = {2, 2, MPI_UINT16_T},
    [REDOP_TYPE_UINT32] = {4, 4, MPI_UINT32_T},
    [REDOP_TYPE_UINT64] = {8, 8, MPI_UINT64_T},
    [REDOP_TYPE_FLOAT] = {4, 4, MPI_FLOAT},
    [REDOP_TYPE_DOUBLE] = {8, 8, MPI_DOUBLE},
    [REDOP_TYPE_ACCUMULATOR] = {sizeof(redop_accumulator), 8, MPI_UINT64_T},
    [REDOP_TYPE_DOT_ACCUMULATOR] = {sizeof(redop_dot_accumulator), 8, MPI_UINT64_T},
    [REDOP_TYPE_INDEXED_FLOAT] = {sizeof(redop_indexed_float), 1, MPI_BYTE},
    [REDOP_TYPE_INDEXED_DOUBLE] = {sizeof(redop_indexed_double), 8, MPI_UINT64_T},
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
    size_t width = types[field->type].width;
    return field->offset % width != 0 || element_size % width != 0;
}

/* With the empty member and so an op that commutes, Intel's MPI_Reduce writes to the holes. One
 * build runs on Intel's MPI and on others, so mpi.h does not tell. */
static bool empty_member_helps(void)
{
    char banner[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    return MPI_Get_library_version(banner, &length) == MPI_SUCCESS &&
           strncmp(banner, "Intel(R) MPI", strlen("Intel(R) MPI")) != 0;
}

/* Returns an MPI code. The empty member at offset 0 is for create_typed. */
static int make_type(const rdp_element *element, MPI_Datatype *type)
{
    int lengths[1 + REDOP_MAX_FIELDS] = {1};
    MPI_Aint offsets[1 + REDOP_MAX_FIELDS] = {0};
    MPI_Datatype members[1 + REDOP_MAX_FIELDS];
    bool with_empty = element->fields[0].offset > 0 && empty_member_helps();
    int count = with_empty;
    for (size_t i = 0; i < element->field_count; i++, count++) {
        const redop_field *field = &element->fields[i];
        bool as_bytes = travels_as_bytes(field, element->size);
        size_t bytes = field->count * types[field->type].size;
        lengths[count] = (int)(as_bytes ? bytes : bytes / types[field->type].width);
        offsets[count] = (MPI_Aint)field->offset;
        members[count] = as_bytes ? MPI_BYTE : types[field->type].mpi;
    }
    MPI_Datatype empty = MPI_DATATYPE_NULL, fields = empty, one = empty;
    int code = MPI_SUCCESS;
    if (with_empty) {
        code = MPI_Type_contiguous(0, MPI_BYTE, &empty);
        members[0] = empty;
    }
    if (code == MPI_SUCCESS)
        code = MPI_Type_create_struct(count, lengths, offsets, members, &fields);
    if (code == MPI_SUCCESS)
        code = MPI_Type_create_resized(fields, 0, (MPI_Aint)element->size,
                                       element->repeat > 1 ? &one : type);
    if (code == MPI_SUCCESS && element->repeat > 1)
        code = MPI_Type_contiguous((int)element->repeat, one, type);
    MPI_Datatype made[] = {one, fields, empty};
    for (size_t i = 0; i < sizeof made / sizeof *made; i++)
        if (made[i] != MPI_DATATYPE_NULL)
            MPI_Type_free(&made[i]);
    return code;
}

/* A datatype whose true extent starts late corrupts the heap: in Open MPI's ring allreduce and
 * MPICH 5's reduce if the op commutes, and in MPICH's scatters if it does not. MPICH counts an
 * empty member into the true extent, which cures both. Open MPI does not. */
static int create_typed(const redop_kernel *kernel, const void *state, const rdp_element *element,
                        redop_op **op)
{
    MPI_Datatype type;
    MPI_Aint first = 0, span;
    int code = make_type(element, &type);
    if (code != MPI_SUCCESS)
        return redop_fail(REDOP_ERR_MPI, "MPI cannot make the datatype: code %d", code);
    MPI_Type_get_true_extent(type, &first, &span);
    int status = redop_create_kernel_sized(kernel, element->size * element->repeat, state,
                                           first > 0 ? 0 : REDOP_COMMUTES, op);
    if (!status)
        status = redop_set_mpi_type(*op, type);
    MPI_Type_free(&type);
    return status;
}

/* MPI_Initialized knows nothing of sessions. Wrapping an op costs MPI nothing. */
static bool mpi_runs(void)
{
    redop_op *trial = NULL;
    bool runs = redop_wrap(MPI_SUM, &trial) != REDOP_ERR_STATE;
    redop_free(&trial);
    return runs;
}

int rdp_ops_create(const char *caller, const redop_kernel *kernel, const void *state,
                   const rdp_element *element, redop_op **op)
{
    if (!op)
        return redop_fail(REDOP_ERR_ARG, "%s: op is NULL: pass the address of a redop_op *",
                          caller);
    redop_op *made = NULL;
    /* Where MPI does not run, it is for the creating function to say so. */
    int status = element && mpi_runs() ? create_typed(kernel, state, element, &made)
                                       : redop_create_kernel(kernel, state, REDOP_COMMUTES, &made);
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
