#include "about.h"
#include "devices/device.h"
#include "support/failure.h"
#include "support/machine.h"
#include "variants/lineup.h"

#include <stdio.h>

static void print_help(void)
{
    puts("Usage: mpirun -n RANKS redop-bench [OPTION...]\n"
         "Times MPI's reductions and redop's side by side, and checks every result.\n\n"
         "Options (* is the default):");
    print_option_help();
    puts("\nCollectives:");
    for (const collective *row = collectives; row->name; row++)
        printf("  %s\n", row->name);
    printf("\nOps and their types:");
    print_operations();
    puts("\nVariants:");
    print_variants();
}

static void print_devices(redop_device kind)
{
    char label[32], name[256];
    int count = 0;
    if (redop_device_count(kind, &count) != REDOP_SUCCESS) {
        snprintf(label, sizeof label, "%s:", device_names[kind]);
        printf("%-16s unavailable: %s\n", label, redop_last_error());
    }
    for (int index = 0; index < count; index++) {
        snprintf(label, sizeof label, "%s %d:", device_names[kind], index);
        bool named = redop_device_name(kind, index, name, sizeof name) == REDOP_SUCCESS;
        printf("%-16s %s\n", label, named ? name : redop_last_error());
    }
}

static bool print_info(void)
{
    const char *trampoline, *isa;
    if (!succeeded(redop_get_trampoline(&trampoline)) || !succeeded(redop_get_isa(&isa)))
        return false;
    char name[128];
    printf("version:         %s\n", redop_version());
    name_mpi(name, sizeof name);
    printf("MPI:             %s\n", name);
    printf("trampoline:      %s\n", trampoline);
    printf("instruction set: %s\n", isa);
    print_devices(REDOP_DEVICE_CPU);
    print_devices(REDOP_DEVICE_CUDA);
    if (load_offload_module())
        print_devices(REDOP_DEVICE_MIC);
    else
        printf("%-16s unavailable: %s\n", "mic:", failure_message());
    return true;
}

bool print_about(request wanted)
{
    if (wanted == SHOW_INFO)
        return print_info();
    if (wanted == SHOW_HELP)
        print_help();
    else
        printf("redop-bench %s\n", redop_version());
    return true;
}
