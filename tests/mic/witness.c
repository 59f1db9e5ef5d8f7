#include "witness.h"

#include <omp.h>
#include <redop/kernel.h>

REDOP_KERNEL_PTR(
    witness, typedef testimony witness_elem;
    typedef struct { unsigned char bytes[REDOP_MAX_STATE_SIZE]; } witness_state;

    static inline void witness_combine(const witness_elem *in, witness_elem *inout, size_t size,
                                       const witness_state *s) {
        inout->code = "a constant of this image";
        inout->element = inout;
        inout->on_host = omp_is_initial_device();
        inout->thread = omp_get_thread_num();
        inout->last_state_byte = s->bytes[sizeof s->bytes - 1];
    })

const redop_kernel *const witness_kernel = &witness;
