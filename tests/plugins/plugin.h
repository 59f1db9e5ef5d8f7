/* What the host sees of a plugin: nothing of redop's or OpenMP's. */
#ifndef PLUGIN_H
#define PLUGIN_H

#include <mpi.h>

/* The values of redop_device, and of REDOP_ERR_NO_DEVICE. */
enum { ON_CPU, ON_CUDA, ON_MIC };
enum { NO_DEVICE = 11 };

enum { LENGTH = 100 };

/* What the plugins' kernels reduce: values are added, and each combine leaves its marks. */
typedef struct marked {
    long value;
    int build;     /* the BUILD number that the combining code was compiled with */
    int offloaded; /* it ran on an OpenMP device */
} marked;

typedef struct plugin {
    /* Makes an op, tries to move it, and runs MPI_Allreduce on LENGTH values with it wherever it
     * then is. Returns what redop_set_device did. */
    int (*reduce)(int kind, int index, long (*value_at)(int i), marked *result);
    const char *(*last_error)(void);

    /* Ops that outlive the call: a closure that adds longs and counts its end, and the kernel. */
    MPI_Op (*make_closure)(int *ends);
    MPI_Op (*make_kernel)(int kind, int threads);
    void (*free_ops)(void);
} plugin;

#endif
