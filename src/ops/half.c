#include "ops/create.h"
#include "ops/half_kernel.h"

int redop_create_float16_sum(redop_op **op)
{
    return rdp_ops_create(__func__, &float16_sum, NULL, NULL, op);
}

int redop_create_bfloat16_sum(redop_op **op)
{
    return rdp_ops_create(__func__, &bfloat16_sum, NULL, NULL, op);
}
