#include "ops/create.h"
#include "ops/extremum_kernel.h"

enum { SMALLEST, LARGEST };
enum { PLAIN, INDEXED };

static int create(const char *caller, int indexed, int largest, redop_type type,
                  redop_nan_policy policy, redop_op **op)
{
    static const redop_kernel *const kernels[][2] = {
        [PLAIN] = {&extremum_float, &extremum_double},
        [INDEXED] = {&arg_extremum_float, &arg_extremum_double}};
    if (type != REDOP_TYPE_FLOAT && type != REDOP_TYPE_DOUBLE)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: type is %d: pass REDOP_TYPE_FLOAT or REDOP_TYPE_DOUBLE", caller,
                          (int)type);
    if (policy != REDOP_NAN_PROPAGATE && policy != REDOP_NAN_IGNORE)
        return redop_fail(REDOP_ERR_ARG,
                          "%s: policy is %d: pass REDOP_NAN_PROPAGATE or REDOP_NAN_IGNORE", caller,
                          (int)policy);
    /* The four kernels' states are alike. */
    extremum_double_state state = {largest, policy == REDOP_NAN_IGNORE};
    rdp_element element = rdp_indexed_element(type, 1);
    return rdp_ops_create(caller, kernels[indexed][type == REDOP_TYPE_DOUBLE], &state,
                          indexed ? &element : NULL, op);
}

int redop_create_min(redop_type type, redop_nan_policy policy, redop_op **op)
{
    return create(__func__, PLAIN, SMALLEST, type, policy, op);
}

int redop_create_max(redop_type type, redop_nan_policy policy, redop_op **op)
{
    return create(__func__, PLAIN, LARGEST, type, policy, op);
}

int redop_create_argmin(redop_type type, redop_nan_policy policy, redop_op **op)
{
    return create(__func__, INDEXED, SMALLEST, type, policy, op);
}

int redop_create_argmax(redop_type type, redop_nan_policy policy, redop_op **op)
{
    return create(__func__, INDEXED, LARGEST, type, policy, op);
}
