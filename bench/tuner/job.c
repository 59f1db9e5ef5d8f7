#include "job.h"
#include "support/failure.h"

#include <stdlib.h>
#include <string.h>

enum { PATTERN = 1024 };

static redop_op *sum;
static double *sends[2], *results[2]; /* ordinary, and mappable */

static void write_input(double *send, size_t bytes)
{
    for (size_t i = 0; i < bytes / sizeof *send; i++)
        send[i] = (int)(i % PATTERN) + world_rank;
}

bool open_jobs(size_t most_bytes)
{
    sends[0] = malloc(most_bytes);
    results[0] = malloc(most_bytes);
    if (!sends[0] || !results[0])
        return fail("no memory for buffers of %zu bytes", most_bytes);
    if (!succeeded(redop_alloc(most_bytes, MPI_COMM_SELF, &sends[1])) ||
        !succeeded(redop_alloc(most_bytes, MPI_COMM_SELF, &results[1])))
        return false;
    write_input(sends[0], most_bytes);
    write_input(sends[1], most_bytes);
    return succeeded(redop_wrap(MPI_SUM, &sum));
}

void close_jobs(void)
{
    redop_free(&sum);
    free(sends[0]);
    free(results[0]);
    redop_dealloc(sends[1]);
    redop_dealloc(results[1]);
}

size_t input_bytes(const job *work)
{
    return input_count(&collectives[work->kind], work->count) * sizeof(double);
}

int reduce_one_number(MPI_Comm comm)
{
    double number = 0;
    return redop_allreduce(MPI_IN_PLACE, &number, 1, MPI_DOUBLE, sum, comm);
}

static int call(const job *work, MPI_Comm comm)
{
    const double *send = sends[work->mappable];
    double *recv = results[work->mappable];
    MPI_Count count = (MPI_Count)work->count;
    switch (work->kind) {
    case REDUCE:
        return redop_reduce(send, recv, count, MPI_DOUBLE, sum, 0, comm);
    case ALLREDUCE:
        return redop_allreduce(send, recv, count, MPI_DOUBLE, sum, comm);
    case SCAN:
        return redop_scan(send, recv, count, MPI_DOUBLE, sum, comm);
    default:
        return redop_reduce_scatter_block(send, recv, count, MPI_DOUBLE, sum, comm);
    }
}

double time_job(const job *work, MPI_Comm comm)
{
    if (work->fresh)
        write_input(sends[work->mappable], input_bytes(work));
    PMPI_Barrier(MPI_COMM_WORLD);
    double start = MPI_Wtime();
    int status = call(work, comm);
    double seconds = MPI_Wtime() - start;
    succeeded(status);
    return seconds;
}

void verify_job(const job *work, MPI_Comm comm)
{
    const collective *which = &collectives[work->kind];
    span part = result_span(which, work->count, world_rank);
    double ranks = (double)contributors(which).count, *recv = results[work->mappable];
    memset(recv, 0, part.count * sizeof *recv);
    succeeded(call(work, comm));
    for (size_t i = 0; i < part.count; i++) {
        if (recv[i] != ranks * ((int)((part.first + i) % PATTERN) + (ranks - 1) / 2)) {
            fail("%s gave a wrong element %zu on rank %d", which->name, i, world_rank);
            return;
        }
    }
}
