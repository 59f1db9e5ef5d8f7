#include "kernels.h"
#include "elements.h"
#include "support/util.h"

#include <redop/kernel.h>

/* clang-format off */
#define DEFINE_KERNEL(name, type, combined)                                                        \
    REDOP_KERNEL(name,                                                                             \
        typedef type name##_elem;                                                                  \
        typedef void name##_state;                                                                 \
        static inline type name##_combine(type a, type b, const name##_state *s)                   \
        {                                                                                          \
            return combined;                                                                       \
        }                                                                                          \
    )

SCALAR_OPS(DEFINE_KERNEL)

REDOP_KERNEL(capped_float32,
    typedef float capped_float32_elem;
    typedef struct { float cap; } capped_float32_state;

    static inline float capped_float32_combine(float a, float b, const capped_float32_state *s)
    {
        return a + b < s->cap ? a + b : s->cap;
    }
)

REDOP_KERNEL(maxloc_float64_int,
    typedef struct { double value; int index; } maxloc_float64_int_elem;
    typedef void maxloc_float64_int_state;

    static inline maxloc_float64_int_elem maxloc_float64_int_combine(
        maxloc_float64_int_elem a, maxloc_float64_int_elem b, const maxloc_float64_int_state *s)
    {
        return a.value > b.value || (a.value == b.value && a.index < b.index) ? a : b;
    }
)

REDOP_KERNEL(matmul_uint32,
    typedef struct { uint32_t a, b, c, d; } matmul_uint32_elem;
    typedef void matmul_uint32_state;

    static inline matmul_uint32_elem matmul_uint32_combine(
        matmul_uint32_elem x, matmul_uint32_elem y, const matmul_uint32_state *s)
    {
        matmul_uint32_elem product = {x.a * y.a + x.b * y.c, x.a * y.b + x.b * y.d,
                                      x.c * y.a + x.d * y.c, x.c * y.b + x.d * y.d};
        return product;
    }
)

#define ROW(name, type, combined) {#name, &name},
static const struct {
    const char *name;
    const redop_kernel *kernel;
} kernels[] = {
    SCALAR_OPS(ROW)
    ROW(capped_float32, , )
    ROW(maxloc_float64_int, , )
    ROW(matmul_uint32, , )
};
/* clang-format on */

const redop_kernel *find_kernel(const char *name)
{
    for (size_t i = 0; i < LENGTH(kernels); i++)
        if (strcmp(kernels[i].name, name) == 0)
            return kernels[i].kernel;
    return NULL;
}
