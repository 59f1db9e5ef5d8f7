#include "devices/cpu/isa.h"
#include "core/settings.h"

#include <stdatomic.h>

static const char *const isa_names[] = {"baseline", "avx2", "avx512", NULL};

static int best_isa(void)
{
#ifdef __x86_64__
    /* These also ask whether the operating system saves the registers. */
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx512f"))
        return REDOP_ISA_AVX512_;
    if (__builtin_cpu_supports("avx2"))
        return REDOP_ISA_AVX2_;
#endif
    return REDOP_ISA_BASELINE_;
}

int rdp_cpu_isa(int *isa)
{
    int best = best_isa(), chosen = best;
    int status = rdp_setting_choice("REDOP_ISA", isa_names, &chosen);
    if (status)
        return status;
    if (chosen > best)
        return RDP_FAIL(REDOP_ERR_SETTING, "REDOP_ISA is %s, which this CPU lacks: its best is %s",
                        isa_names[chosen], isa_names[best]);
    *isa = chosen;
    return REDOP_SUCCESS;
}

static redop_loop_ *best_loop(const redop_kernel *descriptor, int isa)
{
    while (isa > REDOP_ISA_BASELINE_ && !descriptor->loops[isa])
        isa--;
    return descriptor->loops[isa];
}

int rdp_cpu_pick_loop(const redop_kernel *descriptor, redop_loop_ **loop)
{
    int isa;
    int status = rdp_cpu_isa(&isa);
    if (!status)
        *loop = best_loop(descriptor, isa);
    return status;
}

redop_loop_ *rdp_cpu_builtin_loop(const redop_kernel *descriptor)
{
    static atomic_int chosen = -1;
    int isa = atomic_load_explicit(&chosen, memory_order_relaxed);
    if (isa < 0) {
        if (rdp_cpu_isa(&isa))
            isa = REDOP_ISA_BASELINE_;
        atomic_store_explicit(&chosen, isa, memory_order_relaxed);
    }
    return best_loop(descriptor, isa);
}

int redop_get_isa(const char **name)
{
    if (!name)
        return RDP_FAIL(REDOP_ERR_ARG, "redop_get_isa: name is NULL");
    int isa;
    int status = rdp_cpu_isa(&isa);
    if (!status)
        *name = isa_names[isa];
    return status;
}
