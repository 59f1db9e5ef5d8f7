/* The host, as the one device of its kind. */
#include "devices/cpu/cpu.h"

#include <stdio.h>

static int count_hosts(int *count)
{
    *count = 1;
    return REDOP_SUCCESS;
}

static int describe(int index, char *name, size_t size)
{
    (void)index;
    char line[256], model[256] = "host CPU";
    FILE *file = fopen("/proc/cpuinfo", "re");
    if (file) {
        while (fgets(line, sizeof line, file) && sscanf(line, "model name : %255[^\n]", model) != 1)
            continue;
        fclose(file);
    }
    snprintf(name, size, "%s", model);
    return REDOP_SUCCESS;
}

const rdp_backend rdp_cpu_listing = {.name = "CPU", .count = count_hosts, .describe = describe};
