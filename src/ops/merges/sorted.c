/* Unions, intersections and sparse sums. */
#include "ops/merges/sorted_loops.h"

#include <redop/merges.h>

RDP_INLINE int merge(rdp_sorted_kind kind, bool is_signed, const void *left, size_t left_size,
                     const void *right, size_t right_size, redop_output *out)
{
    rdp_word *to;
    size_t a = left_size / sizeof *to, b = right_size / sizeof *to;
    int status = redop_output_resize(out, rdp_sorted_room(kind, a, b) * sizeof *to, &to);
    if (status)
        return status;
    size_t written = rdp_sorted_merge(kind, is_signed, left, a, right, b, to);
    return redop_output_resize(out, written * sizeof *to, &to);
}

#define DEFINE_MERGE(name, kind, is_signed)                                                        \
    static int name(const void *left, size_t left_size, const void *right, size_t right_size,      \
                    redop_output *out, void *data)                                                 \
    {                                                                                              \
        (void)data;                                                                                \
        return merge(kind, is_signed, left, left_size, right, right_size, out);                    \
    }

DEFINE_MERGE(unite_signed, RDP_UNION, true)
DEFINE_MERGE(unite_unsigned, RDP_UNION, false)
DEFINE_MERGE(intersect_signed, RDP_INTERSECTION, true)
DEFINE_MERGE(intersect_unsigned, RDP_INTERSECTION, false)
DEFINE_MERGE(add_doubles, RDP_SUM_OF_DOUBLES, true)
DEFINE_MERGE(add_integers, RDP_SUM_OF_INTEGERS, true)

static int create(const char *caller, redop_merge_fn *fn, redop_key key, size_t entry_size,
                  redop_op **op)
{
    int status = redop_create_merge(fn, NULL, NULL, REDOP_COMMUTES | REDOP_PURE, op);
    return status ? redop_fail(status, "%s: %s", caller, redop_last_error())
                  : redop_set_keys(*op, key, entry_size);
}

static int create_for_ids(const char *caller, redop_type type, redop_merge_fn *for_signed,
                          redop_merge_fn *for_unsigned, redop_op **op)
{
    if (type == REDOP_TYPE_INT64)
        return create(caller, for_signed, REDOP_KEY_INT64, sizeof(int64_t), op);
    if (type == REDOP_TYPE_UINT64)
        return create(caller, for_unsigned, REDOP_KEY_UINT64, sizeof(uint64_t), op);
    return redop_fail(REDOP_ERR_ARG,
                      "%s: id_type is %d: pass REDOP_TYPE_INT64 or REDOP_TYPE_UINT64", caller,
                      (int)type);
}

int redop_create_union(redop_type id_type, redop_op **op)
{
    return create_for_ids(__func__, id_type, unite_signed, unite_unsigned, op);
}

int redop_create_intersection(redop_type id_type, redop_op **op)
{
    return create_for_ids(__func__, id_type, intersect_signed, intersect_unsigned, op);
}

int redop_create_sparse_sum(redop_type value_type, redop_op **op)
{
    if (value_type != REDOP_TYPE_DOUBLE && value_type != REDOP_TYPE_INT64)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: value_type is %d: pass REDOP_TYPE_DOUBLE or REDOP_TYPE_INT64",
                          __func__, (int)value_type);
    return create(__func__, value_type == REDOP_TYPE_DOUBLE ? add_doubles : add_integers,
                  REDOP_KEY_INT64, sizeof(redop_sparse_double), op);
}
