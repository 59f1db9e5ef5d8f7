/* Checks the samples' compiled loops with neither MPI nor the library, so that any compiler, flags
 * or architecture can be tried. */
#define REDOP_NO_LINK_CHECK
#include "every_length.h"

#include <stdio.h>

typedef struct {
    const sample *sample;
    redop_loop_ *loop;
} choice;

static void run_loop(const void *in, void *inout, size_t count, const void *context)
{
    const choice *c = context;
    c->loop(in, inout, inout, count, c->sample->size, c->sample->state);
}

int main(void)
{
    int isa_count = 1, faults = 0;
#ifdef __x86_64__
    isa_count += !!__builtin_cpu_supports("avx2") + !!__builtin_cpu_supports("avx512f");
#endif
    for (const sample *s = samples; s < samples + SAMPLE_COUNT; s++) {
        for (int isa = 0; isa < isa_count; isa++) {
            choice c = {s, s->kernel->loops[isa]};
            if (!agrees_at_every_length(s, s->kernel->element_alignment, run_loop, &c)) {
                printf("FAILED: loop %d of %s differs from the reference\n", isa, s->kernel->name);
                faults++;
            }
        }
    }
    return faults > 0;
}
