/* Kernels: say once how two elements combine, and redop makes the loops for every device.
 *
 *     REDOP_KERNEL(capped,
 *         typedef float capped_elem;
 *         typedef struct { float cap; } capped_state;
 *
 *         static inline capped_elem capped_combine(capped_elem a, capped_elem b,
 *                                                  const capped_state *s)
 *         {
 *             return a + b < s->cap ? a + b : s->cap;
 *         }
 *     )
 *
 * Each macro stands at file or namespace scope and defines `static const redop_kernel NAME`, for
 * redop_create_kernel. The text defines NAME_elem, NAME_state and NAME_combine, and any helpers.
 *
 * - `a` and `in` come from the lower ranks.
 * - State is flat (no pointers), read-only, at most REDOP_MAX_STATE_SIZE bytes, and aligned to at
 *   most 64. A kernel with none says `typedef void NAME_state;`.
 * - Only the bytes that a reduction's datatype has are written to the program's buffers.
 * - NAME_combine runs on several threads at once and cannot fail.
 * - A GPU sees this text alone: no macro, header or type from the rest of the file.
 * - Optimisation and floating-point settings change inside the macro only. No multiply and add are
 *   fused, so every device gives the same bits, apart from padding and a NaN's sign and payload.
 *   That holds for arithmetic written inside the macro, in a file built without -ffast-math (or
 *   clang's -ffp-contract=fast), which a macro cannot undo.
 * - gcc does not vectorise floating-point arithmetic that is done under a condition. Compute
 *   first, then choose: `float p = a * b; return a < s->cap ? p : b;`. */
#ifndef REDOP_KERNEL_H
#define REDOP_KERNEL_H

#include "../redop.h"
#include "detail/descriptor.h"
#include "detail/loops.h"
#include "detail/offload.h"

#include <stdbool.h>
#include <stdint.h>

/* Elements by value, scalars or structs.
 *
 *     NAME_elem NAME_combine(NAME_elem a, NAME_elem b, const NAME_state *s) */
#define REDOP_KERNEL(name, ...) REDOP_DEFINE_(name, VALUE, #__VA_ARGS__, __VA_ARGS__)

/* Elements by pointer, for those whose size is known only at run time (redop_create_kernel_sized)
 * or is too large to pass by value. NAME_elem is how an element starts; size is its bytes. `in`
 * and `inout` never overlap.
 *
 *     void NAME_combine(const NAME_elem *in, NAME_elem *inout, size_t size, const NAME_state *s) */
#define REDOP_KERNEL_PTR(name, ...) REDOP_DEFINE_(name, POINTER, #__VA_ARGS__, __VA_ARGS__)

/* The pointer form for a run of count elements, size bytes apart, for a kernel that interprets its
 * state and should do so once for many elements. A GPU thread calls it with a count of 1.
 *
 *     void NAME_combine(const NAME_elem *in, NAME_elem *inout, size_t count, size_t size,
 *                       const NAME_state *s) */
#define REDOP_KERNEL_RUN(name, ...) REDOP_DEFINE_(name, RUN, #__VA_ARGS__, __VA_ARGS__)

/* clang-format off */
#define REDOP_DEFINE_(name, form, text, ...)                                                       \
    REDOP_SCOPE_BEGIN_                                                                             \
    __VA_ARGS__                                                                                    \
    REDOP_LOOPS_(name, form)                                                                       \
    REDOP_OFFLOAD_(name, form)                                                                     \
    static const redop_kernel name __attribute__((unused)) = {                                     \
        REDOP_KERNEL_ABI_, sizeof(redop_kernel), #name, text,                                      \
        REDOP_FORM_##form##_, REDOP_SCALAR_OF_(name##_elem),                                       \
        sizeof(name##_elem), REDOP_ALIGN_OF_(name##_elem), REDOP_STATE_SIZE_(name##_state),        \
        REDOP_LOOP_TABLE_(name), REDOP_OFFLOAD_ENTRY_(name), REDOP_NULL_, REDOP_MATH_IN_DOUBLE_};  \
    REDOP_SCOPE_END_
/* clang-format on */

#endif
