/* Merges each rank's clusters of bodies, which live in GPU memory, on the GPU. The struct is the
 * application's own, so the kernel mirrors it.
 *
 *     mpiexec -n 2 gpu_struct
 *
 * It needs no nvcc. Memory from cudaMalloc serves as well as this from the driver API. */
#include <redop/kernel.h>

#include <assert.h>
#include <cuda.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>

/* As if from one of the application's headers, which the GPU's compiler never sees. */
struct cluster {
    int32_t bodies;
    float top_speed;
    double mass;
    double momentum[3];
};

/* clang-format off */
REDOP_KERNEL(merge,
    typedef struct {
        int32_t bodies;
        float top_speed;
        double mass;
        double momentum[3];
    } merge_elem;
    typedef void merge_state;

    static inline merge_elem merge_combine(merge_elem a, merge_elem b, const merge_state *s)
    {
        b.bodies += a.bodies;
        b.top_speed = a.top_speed > b.top_speed ? a.top_speed : b.top_speed;
        b.mass += a.mass;
        for (int axis = 0; axis < 3; axis++)
            b.momentum[axis] += a.momentum[axis];
        return b;
    }
)
/* clang-format on */

/* The build fails if the two drift apart. redop checks the mirror's size on the GPU. */
#define MIRRORED(field)                                                                            \
    static_assert(offsetof(merge_elem, field) == offsetof(struct cluster, field) &&                \
                      sizeof((merge_elem *)0)->field == sizeof((struct cluster *)0)->field,        \
                  "merge_elem does not mirror " #field)
MIRRORED(bodies);
MIRRORED(top_speed);
MIRRORED(mass);
MIRRORED(momentum);
static_assert(sizeof(merge_elem) == sizeof(struct cluster), "merge_elem has another size");

enum { CLUSTERS = 100000 };

static void fail(const char *what, const char *why)
{
    fprintf(stderr, "gpu_struct: %s: %s\n", what, why);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    exit(EXIT_FAILURE);
}

static void check_cuda(CUresult result, const char *call)
{
    const char *why = "unknown error";
    if (result) {
        cuGetErrorString(result, &why);
        fail(call, why);
    }
}

#define CUDA(call) check_cuda(call, #call)
#define REDOP(call) ((call) ? fail(#call, redop_last_error()) : (void)0)

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    int rank, ranks, index;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);

    redop_op *op;
    REDOP(redop_pick_device(REDOP_DEVICE_CUDA, MPI_COMM_WORLD, &index));
    REDOP(redop_create_kernel(&merge, NULL, REDOP_COMMUTES, &op));
    REDOP(redop_set_device(op, REDOP_DEVICE_CUDA, index));

    static struct cluster host[CLUSTERS];
    for (int i = 0; i < CLUSTERS; i++)
        host[i] = (struct cluster){1, (float)(i + rank), 2, {2.0 * (i + rank), 0, 0}};
    CUdevice device;
    CUcontext context;
    CUdeviceptr clusters;
    CUDA(cuInit(0));
    CUDA(cuDeviceGet(&device, index));
    CUDA(cuDevicePrimaryCtxRetain(&context, device));
    CUDA(cuCtxSetCurrent(context));
    CUDA(cuMemAlloc(&clusters, sizeof host));
    CUDA(cuMemcpyHtoD(clusters, host, sizeof host));

    REDOP(redop_allreduce(MPI_IN_PLACE, (void *)clusters, CLUSTERS, redop_mpi_type(op), op,
                          MPI_COMM_WORLD));

    CUDA(cuMemcpyDtoH(host, clusters, sizeof host));
    for (int i = 0; i < CLUSTERS; i++)
        if (host[i].bodies != ranks || host[i].top_speed != (float)(i + ranks - 1) ||
            host[i].mass != 2.0 * ranks || host[i].momentum[0] != ranks * (2.0 * i + ranks - 1))
            fail("redop_allreduce", "a cluster is wrong");
    if (rank == 0) {
        char name[64];
        const struct cluster *last = &host[CLUSTERS - 1];
        REDOP(redop_device_name(REDOP_DEVICE_CUDA, index, name, sizeof name));
        printf("Merged %d clusters on %s. The last has %d bodies, mass %g and top speed %g.\n",
               CLUSTERS, name, last->bodies, last->mass, last->top_speed);
    }

    CUDA(cuMemFree(clusters));
    CUDA(cuDevicePrimaryCtxRelease(device));
    REDOP(redop_free(&op));
    MPI_Finalize();
    return EXIT_SUCCESS;
}
