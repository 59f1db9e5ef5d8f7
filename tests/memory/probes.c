#include "probes.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

char *allocate_filled(size_t bytes, int byte)
{
    char *block;
    EXPECT_OK(redop_alloc(bytes, MPI_COMM_SELF, &block));
    return byte < 0 ? block : memset(block, byte, bytes);
}

bool holds_only(const void *block, size_t bytes, int byte)
{
    const unsigned char *first = block;
    return bytes == 0 || (*first == (unsigned char)byte && !memcmp(first, first + 1, bytes - 1));
}

size_t shared_bytes_held(void)
{
    rdp_owner own;
    rdp_shared_describe(&own);
    struct stat about;
    if (!own.domain || fstat(own.descriptor, &about) != 0)
        abort();
    return (size_t)about.st_blocks * 512;
}

size_t address_space_bytes(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        abort();
    fclose(file);
    return strtoul(line, NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

bool succeeded(pid_t child)
{
    int status;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
}

bool holds_in_child(bool (*check)(void))
{
    pid_t child = fork();
    if (child == 0)
        _exit(!check());
    return succeeded(child);
}
