/* A user's program that loads the libredop named on its command line, and makes an op. */
#define REDOP_NO_LINK_CHECK
#include <redop.h>

#include <dlfcn.h>
#include <stdio.h>

static int keep(const void *in, void *inout, size_t count, MPI_Datatype type, void *data)
{
    (void)in, (void)inout, (void)count, (void)type, (void)data;
    return 0;
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) {
        puts(dlerror());
        return 1;
    }
    __typeof__(redop_create) *create = dlsym(library, "redop_create");
    __typeof__(redop_last_error) *last_error = dlsym(library, "redop_last_error");
    redop_op *op;
    int status = create(keep, NULL, NULL, 0, &op);
    printf("%s: %s\n", status == REDOP_ERR_ABI ? "REDOP_ERR_ABI" : "no mismatch", last_error());
    return MPI_Finalize();
}
