/* Checks a record's fields, and turns them into the kernel's table. */
#include "ops/create.h"
#include "ops/record_kernel.h"

#include <stdlib.h>

enum { BLOCK_BYTES = 2048, MIN_BLOCK = 8, VECTOR_BYTES = 64 };

static bool is_real(redop_type type)
{
    return type == REDOP_TYPE_FLOAT || type == REDOP_TYPE_DOUBLE;
}

static bool is_accumulator(redop_type type)
{
    return type == REDOP_TYPE_ACCUMULATOR || type == REDOP_TYPE_DOT_ACCUMULATOR;
}

static bool is_indexed(redop_type type)
{
    return type == REDOP_TYPE_INDEXED_FLOAT || type == REDOP_TYPE_INDEXED_DOUBLE;
}

static size_t end_of(const redop_field *field)
{
    return field->offset + field->count * rdp_type_size(field->type);
}

static int check_field(const char *caller, const redop_field *fields, size_t i, size_t record_size)
{
    const redop_field *field = &fields[i];
    size_t size = rdp_type_size(field->type);
    if (size == 0)
        return redop_fail(REDOP_ERR_ARG, "%s: fields[%zu].type is %d: pass a REDOP_TYPE_*", caller,
                          i, (int)field->type);
    if (field->rule < REDOP_SUM || field->rule > REDOP_BITWISE_OR)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: fields[%zu].rule is %d: pass a redop_rule, such as REDOP_SUM",
                          caller, i, (int)field->rule);
    if (is_real(field->type) && field->rule > REDOP_MAX)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: fields[%zu].rule is an AND or an OR, which takes integers, but its "
                          "type is floating-point",
                          caller, i);
    if (is_accumulator(field->type) && field->rule != REDOP_SUM)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: fields[%zu].rule is %d, but an accumulator takes only REDOP_SUM",
                          caller, i, (int)field->rule);
    if (is_indexed(field->type) && field->rule != REDOP_MIN && field->rule != REDOP_MAX)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: fields[%zu].rule is %d, but an indexed value takes only REDOP_MIN "
                          "or REDOP_MAX",
                          caller, i, (int)field->rule);
    if (field->count == 0)
        return redop_fail(REDOP_ERR_ARG, "%s: fields[%zu].count is 0: pass 1 for a single value",
                          caller, i);
    if (field->offset > record_size || field->count > (record_size - field->offset) / size)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: fields[%zu] ends outside the record of %zu bytes: it has %zu values "
                          "of %zu bytes at offset %zu",
                          caller, i, record_size, field->count, size, field->offset);
    for (size_t j = 0; j < i; j++)
        if (field->offset < end_of(&fields[j]) && fields[j].offset < end_of(field))
            return redop_fail(
                REDOP_ERR_ARG,
                "%s: fields[%zu], in bytes %zu to %zu, overlaps fields[%zu], in bytes "
                "%zu to %zu",
                caller, i, field->offset, end_of(field) - 1, j, fields[j].offset,
                end_of(&fields[j]) - 1);
    return REDOP_SUCCESS;
}

static int check_fields(const char *caller, const redop_field *fields, size_t count, size_t size)
{
    if (!fields)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: fields is NULL", caller);
    if (count == 0)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: field_count is 0: a record needs a field", caller);
    if (count > REDOP_MAX_FIELDS)
        return RDP_REFUSE(REDOP_ERR_LIMIT,
                          "%s: field_count is %zu, and the limit is %d: make like neighbours one "
                          "field, with a count",
                          caller, count, REDOP_MAX_FIELDS);
    if (size == 0)
        return RDP_REFUSE(REDOP_ERR_ARG, "%s: record_size is 0: pass the struct's sizeof", caller);
    if (size > REDOP_MAX_ELEMENT_SIZE)
        return RDP_REFUSE(REDOP_ERR_LIMIT, "%s: record_size is %zu, and the limit is %d", caller,
                          size, REDOP_MAX_ELEMENT_SIZE);
    int status = REDOP_SUCCESS;
    for (size_t i = 0; i < count && !status; i++)
        status = check_field(caller, fields, i, size);
    return status;
}

#define INTEGER_LOOPS(width)                                                                       \
    {                                                                                              \
        [REDOP_SUM] = record_sum_##width##_loop, [REDOP_PRODUCT] = record_product_##width##_loop,  \
        [REDOP_MIN] = record_extreme_##width##_loop, [REDOP_MAX] = record_extreme_##width##_loop,  \
        [REDOP_LOGICAL_AND] = record_logical_##width##_loop,                                       \
        [REDOP_LOGICAL_OR] = record_logical_##width##_loop,                                        \
        [REDOP_BITWISE_AND] = record_bitwise_loop, [REDOP_BITWISE_OR] = record_bitwise_loop        \
    }
#define REAL_LOOPS(width)                                                                          \
    {                                                                                              \
        [REDOP_SUM] = record_real_sum_##width##_loop,                                              \
        [REDOP_PRODUCT] = record_real_product_##width##_loop,                                      \
        [REDOP_MIN] = record_real_min_##width##_loop, [REDOP_MAX] = record_real_max_##width##_loop \
    }

static unsigned char loop_of(const redop_field *field)
{
    static const unsigned char by_size[][9][REDOP_BITWISE_OR + 1] = {
        {[1] = INTEGER_LOOPS(8),
         [2] = INTEGER_LOOPS(16),
         [4] = INTEGER_LOOPS(32),
         [8] = INTEGER_LOOPS(64)},
        {[4] = REAL_LOOPS(32), [8] = REAL_LOOPS(64)}};
    switch (field->type) {
    case REDOP_TYPE_ACCUMULATOR:
        return record_exact_sum_loop;
    case REDOP_TYPE_DOT_ACCUMULATOR:
        return record_exact_dot_loop;
    case REDOP_TYPE_INDEXED_FLOAT:
        return record_arg_32_loop;
    case REDOP_TYPE_INDEXED_DOUBLE:
        return record_arg_64_loop;
    default:
        return by_size[is_real(field->type)][rdp_type_size(field->type)][field->rule];
    }
}

static uint64_t key_of(const redop_field *field)
{
    if (is_accumulator(field->type) || is_indexed(field->type))
        return field->rule == REDOP_MAX;
    bool is_signed = field->type <= REDOP_TYPE_INT64;
    uint64_t sign = (uint64_t)is_signed << (8 * rdp_type_size(field->type) - 1);
    switch (field->rule) {
    case REDOP_MIN:
        return sign;
    case REDOP_MAX:
        return ~sign;
    case REDOP_LOGICAL_AND:
        return 1;
    case REDOP_BITWISE_OR:
        return UINT64_MAX;
    default:
        return 0;
    }
}

static void plan_table(const redop_field *fields, size_t count, size_t size, record_state *state)
{
    state->block = BLOCK_BYTES / size < MIN_BLOCK ? MIN_BLOCK : (uint32_t)(BLOCK_BYTES / size);
    record_table *table = &state->plan.table;
    table->count = (uint32_t)count;
    for (size_t i = 0; i < count; i++) {
        const redop_field *field = &fields[i];
        table->loops[i] = loop_of(field);
        table->fields[i] = (record_field){key_of(field), (uint32_t)field->offset,
                                          (uint32_t)(end_of(field) - field->offset)};
    }
}

static bool fits_lanes(const redop_field *fields, size_t count, size_t size)
{
    size_t width = rdp_type_size(fields[0].type), covered = 0;
    for (size_t i = 0; i < count; i++) {
        redop_rule rule = fields[i].rule;
        bool has_lane = rule == REDOP_SUM || (is_real(fields[i].type) && rule != REDOP_PRODUCT);
        if (!has_lane || rdp_type_size(fields[i].type) != width)
            return false;
        covered += fields[i].count * width;
    }
    return (width == sizeof(float) || width == sizeof(double)) && covered == size &&
           size <= record_pattern_bytes;
}

static void plan_lanes(const redop_field *fields, size_t count, size_t size, record_state *state)
{
    /* As many records as fit, and if possible a whole number of vectors. */
    size_t most = record_pattern_bytes / size, block = most;
    while (block > 0 && block * size % VECTOR_BYTES != 0)
        block--;
    state->block = (uint32_t)(block ? block : most);
    state->lane_bytes = (uint32_t)rdp_type_size(fields[0].type);

    /* Masks are the same bytes at either width. */
    record_32_pattern *pattern = &state->plan.narrow;
    for (size_t i = 0; i < count; i++) {
        const redop_field *field = &fields[i];
        if (field->rule == REDOP_MIN)
            continue;
        int32_t *mask = field->rule == REDOP_MAX ? pattern->largest
                        : is_real(field->type)   ? pattern->real_sum
                                                 : pattern->integer_sum;
        for (size_t j = 0; j < state->block; j++)
            memset((char *)mask + j * size + field->offset, 0xff, end_of(field) - field->offset);
    }
}

static bool has_structs(const redop_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (is_accumulator(fields[i].type) || is_indexed(fields[i].type))
            return true;
    return false;
}

static int by_offset(const void *left, const void *right)
{
    const redop_field *a = left, *b = right;
    return (a->offset > b->offset) - (a->offset < b->offset);
}

int redop_create_record(const redop_field *fields, size_t field_count, size_t record_size,
                        redop_op **op)
{
    int status = check_fields(__func__, fields, field_count, record_size);
    if (status)
        return status;

    /* MPI sends a datatype in one piece only if its parts come in order. */
    redop_field sorted[REDOP_MAX_FIELDS];
    memcpy(sorted, fields, field_count * sizeof *fields);
    qsort(sorted, field_count, sizeof *sorted, by_offset);

    record_state state;
    memset(&state, 0, sizeof state);
    if (fits_lanes(sorted, field_count, record_size))
        plan_lanes(sorted, field_count, record_size, &state);
    else
        plan_table(sorted, field_count, record_size, &state);
    rdp_element element = {record_size, 1, sorted, field_count};
    redop_kernel kernel = record;
    if (!has_structs(sorted, field_count))
        kernel.text = RDP_RECORD_SCALAR_SOURCE;
    return rdp_ops_create(__func__, &kernel, &state, &element, op);
}
