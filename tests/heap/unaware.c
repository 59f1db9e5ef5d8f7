/* A program that knows nothing of redop. It says whether a block of 1 MiB is shared memory. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int main(void)
{
    char *block = malloc(1 << 20), line[512], *rest;
    FILE *maps = fopen("/proc/self/maps", "r");
    while (maps && fgets(line, sizeof line, maps)) {
        uintptr_t start = strtoull(line, &rest, 16), end = strtoull(rest + 1, &rest, 16);
        if (start <= (uintptr_t)block && (uintptr_t)block < end)
            puts(rest[strlen(" rw-")] == 's' ? "shared" : "ordinary");
    }
    free(block);
    return !maps || fclose(maps) != 0;
}
