/* Chooses the instruction set. */
#include "core/settings.h"
#include "devices/cpu/cpu.h"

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

int rdp_cpu_pick_loop(const redop_kernel *descriptor, redop_loop_ **loop)
{
    int isa;
    int status = rdp_cpu_isa(&isa);
    if (status)
        return status;
    while (isa > REDOP_ISA_BASELINE_ && !descriptor->loops[isa])
        isa--;
    *loop = descriptor->loops[isa];
    return REDOP_SUCCESS;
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
