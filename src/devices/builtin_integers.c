#include "devices/builtin_kernels.h"

/* Unsigned sums and products have the bits of signed ones, and wrap round where those would
 * overflow. 1u keeps a narrow product from being promoted to int. */
/* clang-format off */
#define DEFINE(KERNEL, bits, signed_type, type)                                                    \
    KERNEL(sum_u##bits, type, a + b)                                                               \
    KERNEL(prod_u##bits, type, 1u * a * b)                                                         \
    KERNEL(max_u##bits, type, a > b ? a : b)                                                       \
    KERNEL(min_u##bits, type, a < b ? a : b)                                                       \
    KERNEL(max_i##bits, signed_type, a > b ? a : b)                                                \
    KERNEL(min_i##bits, signed_type, a < b ? a : b)                                                \
    KERNEL(band_u##bits, type, a & b)                                                              \
    KERNEL(bor_u##bits, type, a | b)                                                               \
    KERNEL(bxor_u##bits, type, a ^ b)                                                              \
    KERNEL(land_u##bits, type, (a != 0) & (b != 0))                                                \
    KERNEL(lor_u##bits, type, (a | b) != 0)                                                        \
    KERNEL(lxor_u##bits, type, (a != 0) ^ (b != 0))

DEFINE(RDP_VECTOR_KERNEL, 8, int8_t, uint8_t)
DEFINE(RDP_VECTOR_KERNEL, 16, int16_t, uint16_t)
DEFINE(RDP_VECTOR_KERNEL, 32, int32_t, uint32_t)
DEFINE(RDP_VECTOR_KERNEL, 64, int64_t, uint64_t)

#define SET(sign, bits)                                                                            \
    {bits / 8, {&sum_u##bits, &max_##sign##bits, &min_##sign##bits, &prod_u##bits, &band_u##bits,  \
                &bor_u##bits, &bxor_u##bits, &land_u##bits, &lor_u##bits, &lxor_u##bits}},

#ifdef __SIZEOF_INT128__
DEFINE(RDP_SCALAR_KERNEL, 128, __int128_t, __uint128_t)
#define SETS(sign) SET(sign, 32) SET(sign, 64) SET(sign, 8) SET(sign, 16) SET(sign, 128)
#else
#define SETS(sign) SET(sign, 32) SET(sign, 64) SET(sign, 8) SET(sign, 16)
#endif

const rdp_kernel_set rdp_signed_kernels[] = {SETS(i) {0}};
const rdp_kernel_set rdp_unsigned_kernels[] = {SETS(u) {0}};
/* clang-format on */
