/* Makes these PMPI_ names the MPI library's own functions, though a preloaded library has them too.
 * They are weak so that a static MPI's take their place. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

static void *own_function(const char *name)
{
    Dl_info about;
    void *init = dlsym(RTLD_NEXT, "PMPI_Init");
    void *mpi = init && dladdr(init, &about) ? dlopen(about.dli_fname, RTLD_LAZY) : NULL;
    return dlsym(mpi ? mpi : RTLD_NEXT, name);
}

#define DEFINE(name, parameters, ...)                                                              \
    __attribute__((weak)) int name parameters                                                      \
    {                                                                                              \
        static __typeof__(name) *own;                                                              \
        if (!own)                                                                                  \
            *(void **)&own = own_function(#name);                                                  \
        return own(__VA_ARGS__);                                                                   \
    }

#define DEFINE_ROOTLESS(name)                                                                      \
    DEFINE(name,                                                                                   \
           (const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, MPI_Comm comm), \
           send, recv, count, type, op, comm)

DEFINE_ROOTLESS(PMPI_Allreduce)
DEFINE_ROOTLESS(PMPI_Reduce_scatter_block)
DEFINE(PMPI_Reduce,
       (const void *send, void *recv, int count, MPI_Datatype type, MPI_Op op, int root,
        MPI_Comm comm),
       send, recv, count, type, op, root, comm)
DEFINE(PMPI_Comm_free, (MPI_Comm * comm), comm)
