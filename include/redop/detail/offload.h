/* Not for direct use. The OpenMP target region of a kernel, and so part of the ABI. */
#ifndef REDOP_DETAIL_OFFLOAD_H
#define REDOP_DETAIL_OFFLOAD_H

#include "descriptor.h"

struct redop_offload_ {
    unsigned size;
    /* A redop_loop_ on the device's memory, with the state in the host's. Returns nonzero, and
     * touches no element, if OpenMP ran the region on the host. */
    int (*launch)(int device, const void *left, const void *right, void *out, size_t count,
                  size_t size, const void *state);
    /* Never called. libomptarget crashes without libomp, yet refers to it only weakly: this keeps
     * it in a link with --as-needed. */
    int (*anchor)(void);
};

/* No macro says whether a compiler offloads. clang does so only when asked, so a region costs its
 * other OpenMP users nothing; gcc would build one for every accelerator that it knows. A program
 * decides for itself by defining REDOP_OFFLOAD as 1 or 0. */
#ifndef REDOP_OFFLOAD
#if defined(__clang__) && defined(_OPENMP) && _OPENMP >= 201811 && !defined(__CUDACC__)
#define REDOP_OFFLOAD 1
#else
#define REDOP_OFFLOAD 0
#endif
#endif

#if !REDOP_OFFLOAD

#define REDOP_OFFLOAD_(name, form)
#define REDOP_OFFLOAD_ENTRY_(name) REDOP_NULL_

#elif !defined(_OPENMP)
#error "REDOP_OFFLOAD needs OpenMP: compile with the flags of pkg-config redop-mic"
#else

#include <omp.h>

/* A thread's share is whole blocks. Below REDOP_TEAM_BYTES_, waking the others costs more than it
 * saves. */
#define REDOP_BLOCK_BYTES_ 16384
#define REDOP_TEAM_BYTES_ 262144

#define REDOP_PRAGMA_(text) _Pragma(#text)

/* The region names its loop, since a function pointer means nothing on a device, and it is its
 * function's only one, since clang names a region by its function and line. The runtime aligns its
 * copy of the state only as malloc does, so the loop reads another. */
/* clang-format off */
#define REDOP_OFFLOAD_(name, form)                                                                 \
    static int redop_launch_##name(int redop_index, const void *redop_left,                        \
                                   const void *redop_right, void *redop_out, size_t redop_count,   \
                                   size_t redop_size, const void *redop_state)                     \
    {                                                                                              \
        unsigned char redop_note[REDOP_STATE_SIZE_(name##_state) + 1];                             \
        __builtin_memcpy(redop_note + 1, redop_state, sizeof redop_note - 1);                      \
        redop_note[0] = 1;                                                                         \
        REDOP_PRAGMA_(omp target device(redop_index) map(tofrom: redop_note)                       \
                      is_device_ptr(redop_left, redop_right, redop_out))                           \
        if (!omp_is_initial_device()) {                                                            \
            unsigned char redop_s[sizeof redop_note] __attribute__((aligned(64)));                 \
            __builtin_memcpy(redop_s, redop_note + 1, sizeof redop_note - 1);                      \
            redop_note[0] = 0;                                                                     \
            if (redop_count * redop_size < REDOP_TEAM_BYTES_) {                                    \
                redop_baseline_##name(redop_left, redop_right, redop_out, redop_count, redop_size, \
                                      redop_s);                                                    \
            } else {                                                                               \
                size_t redop_step = (REDOP_BLOCK_BYTES_ + redop_size - 1) / redop_size;            \
                REDOP_PRAGMA_(omp parallel for schedule(static))                                   \
                for (size_t redop_i = 0; redop_i < redop_count; redop_i += redop_step) {           \
                    size_t redop_rest = redop_count - redop_i;                                     \
                    redop_baseline_##name(                                                         \
                        REDOP_CONST_AT_(char, redop_left, redop_i, redop_size),                    \
                        REDOP_CONST_AT_(char, redop_right, redop_i, redop_size),                   \
                        REDOP_AT_(char, redop_out, redop_i, redop_size),                           \
                        redop_rest < redop_step ? redop_rest : redop_step, redop_size, redop_s);   \
                }                                                                                  \
            }                                                                                      \
        }                                                                                          \
        return redop_note[0];                                                                      \
    }                                                                                              \
    static const struct redop_offload_ redop_region_##name = {                                     \
        sizeof(struct redop_offload_), redop_launch_##name, omp_get_default_device};
/* clang-format on */
#define REDOP_OFFLOAD_ENTRY_(name) &redop_region_##name

#endif

#endif
