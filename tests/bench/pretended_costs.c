/* Preloaded into redop-bench --tune, this makes the clock move only by what an allreduce is said to
 * cost, which depends on the text of its communicator's tuning file. */
#include <dlfcn.h>
#include <redop.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    double of_short, of_long;
} costs;

enum { LONG_COUNT = 16384 };

static int key = MPI_KEYVAL_INVALID;
static double now;

static int forget(MPI_Comm comm, int keyval, void *value, void *extra)
{
    (void)comm, (void)keyval, (void)extra;
    free(value);
    return MPI_SUCCESS;
}

int MPI_Comm_dup(MPI_Comm comm, MPI_Comm *copy)
{
    char text[4096] = "";
    const char *path = getenv("REDOP_TUNING");
    FILE *file = path ? fopen(path, "r") : NULL;
    if (file) {
        text[fread(text, 1, sizeof text - 1, file)] = '\0';
        fclose(file);
    }
    costs *cost = malloc(sizeof *cost);
    if (!cost)
        abort();
    cost->of_short = strstr(text, "node=tree") ? 0.99 : 1;
    cost->of_long = (strstr(text, "node=slices") ? 0.5 : 1) * (strstr(text, "chunk=8k") ? 0.9 : 1);
    if (key == MPI_KEYVAL_INVALID)
        PMPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, NULL);
    PMPI_Comm_dup(comm, copy);
    return PMPI_Comm_set_attr(*copy, key, cost);
}

int redop_allreduce(const void *send, void *recv, MPI_Count count, MPI_Datatype type, redop_op *op,
                    MPI_Comm comm)
{
    const costs *cost;
    int found;
    PMPI_Comm_get_attr(comm, key, &cost, &found);
    if (found)
        now += 1e-4 * (count < LONG_COUNT ? cost->of_short : cost->of_long);
    __typeof__(redop_allreduce) *real;
    void *symbol = dlsym(RTLD_NEXT, "redop_allreduce");
    memcpy(&real, &symbol, sizeof real);
    return real(send, recv, count, type, op, comm);
}

double MPI_Wtime(void)
{
    const char *pace = getenv("PRETENDED_PACE");
    return now * (pace ? strtod(pace, NULL) : 1);
}
