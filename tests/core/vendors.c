/* What redop makes of each MPI's banner. It reads that once, so each case has its own process. */
#include "core/vendor.h"

#include <redop.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static const struct example {
    const char *banner;
    int open_mpi, mpich;
    const char *name; /* NULL if no build refuses it */
} examples[] = {
    {"Open MPI v4.1.4, package: Debian OpenMPI, ident: 4.1.4", 401, 0, "Open MPI"},
    {"Open MPI v5.0.11, package: Open MPI conda@host", 500, 0, "Open MPI"},
    {"Open MPI v10.12.0rc1", 1012, 0, "Open MPI"},
    {"MPICH Version:\t4.0.2\nMPICH Device:\tch4:ucx", 0, 400, "MPICH"},
    {"MPICH Version:      5.0.2\nMPICH configure: --with-a=\"Open MPI\"", 0, 500, "MPICH"},
    {"Intel(R) MPI Library 2021.18 for Linux* OS\n", 0, 0, "Intel MPI"},
    {"MPI VERSION    : CRAY MPICH version 8.1.25.17 (ANL base 3.4a2)", 0, 0, "Cray MPICH"},
    {"MVAPICH2 Version      :\t2.3.7\n", 0, 0, "MVAPICH"},
    {"Some other MPI 7.1", 0, 0, NULL},
    {"", 0, 0, NULL},
};
static const struct example *current;

int MPI_Get_library_version(char *text, int *length)
{
    *length = snprintf(text, MPI_MAX_LIBRARY_VERSION_STRING, "%s", current->banner);
    return MPI_SUCCESS;
}

static bool is_read_rightly(void)
{
#if defined(MPI_ABI_VERSION)
    bool foreign = false;
#elif defined(OPEN_MPI)
    bool foreign = current->name && !current->open_mpi;
#else
    bool foreign = current->open_mpi;
#endif
    int status = rdp_vendor_check("test");
    const char *runs_on = strstr(redop_last_error(), "runs on ");
    if (foreign ? status != REDOP_ERR_ABI || !runs_on || !strstr(runs_on, current->name) : status)
        return false;
    return rdp_open_mpi_release() == current->open_mpi && rdp_mpich_release() == current->mpich;
}

int main(void)
{
    int faults = 0;
    for (current = examples; current < examples + sizeof examples / sizeof *examples; current++) {
        int status;
        pid_t child = fork();
        if (child == 0)
            _exit(!is_read_rightly());
        if (child < 0 || waitpid(child, &status, 0) != child || status != 0) {
            fprintf(stderr, "FAILED: %s\n", current->banner);
            faults++;
        }
    }
    return faults > 0;
}
