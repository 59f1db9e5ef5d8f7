/* Loads plugin.c's library, reduces with it and closes it. It links neither redop nor OpenMP.
 *
 *     mpiexec -n 2 ./plugin_host ./plugin.so */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int use_plugin(const char *path, int rank)
{
    void *plugin = dlopen(path, RTLD_NOW | RTLD_LOCAL);
    void *symbol = plugin ? dlsym(plugin, "capped_sums") : NULL;
    if (!symbol) {
        fprintf(stderr, "%s\n", dlerror());
        return EXIT_FAILURE;
    }
    const char *(*capped_sums)(double *values, int count, double cap);
    memcpy(&capped_sums, &symbol, sizeof symbol);

    double values[] = {1, 2, 30};
    const char *where = capped_sums(values, 3, 50);
    if (where && rank == 0)
        printf("%g %g %g, combined on %s\n", values[0], values[1], values[2], where);
    dlclose(plugin);
    return where ? EXIT_SUCCESS : EXIT_FAILURE;
}

int main(int argc, char **argv)
{
    if (argc != 2) {
        fprintf(stderr, "Usage: plugin_host PLUGIN\n");
        return EXIT_FAILURE;
    }
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int result = use_plugin(argv[1], rank);
    MPI_Finalize();
    return result;
}
