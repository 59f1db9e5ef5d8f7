/* A stand-in for a CUDA-aware MPI. With REDOP_CUDA_AWARE_MPI=1, the three calls that redop makes
 * between nodes take device pointers. Like the real thing, they do not wait for anyone's stream. */
#include "aware_mpi.h"
#include "harness.h"

#include <cuda.h>
#include <stdbool.h>
#include <stdlib.h>

enum { MAX_TRANSFERS = 16 };

long aware_mpi_device_messages;

static struct transfer {
    const MPI_Request *request;
    void *copy;
    CUdeviceptr destination; /* 0 for a send */
} transfers[MAX_TRANSFERS];

static void copy_at_once(CUdeviceptr device, void *host, size_t bytes, bool to_device)
{
    CUstream stream;
    EXPECT(cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING) == CUDA_SUCCESS &&
               (to_device ? cuMemcpyHtoDAsync(device, host, bytes, stream)
                          : cuMemcpyDtoHAsync(host, device, bytes, stream)) == CUDA_SUCCESS &&
               cuStreamSynchronize(stream) == CUDA_SUCCESS &&
               cuStreamDestroy(stream) == CUDA_SUCCESS,
           "a copy for a message failed");
}

static struct transfer *begin(const void *buffer, int bytes, const MPI_Request *request)
{
    unsigned type = 0;
    CUpointer_attribute question = CU_POINTER_ATTRIBUTE_MEMORY_TYPE;
    if (!getenv("REDOP_CUDA_AWARE_MPI") || bytes == 0 ||
        cuPointerGetAttributes(1, &question, (void *[]){&type}, (uintptr_t)buffer) !=
            CUDA_SUCCESS ||
        type != CU_MEMORYTYPE_DEVICE)
        return NULL;
    struct transfer *transfer = transfers;
    while (transfer->request)
        EXPECT(++transfer < transfers + MAX_TRANSFERS, "too many messages at once");
    *transfer = (struct transfer){request, malloc((size_t)bytes), 0};
    aware_mpi_device_messages++;
    return transfer;
}

int MPI_Isend(const void *buffer, int bytes, MPI_Datatype type, int to, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    struct transfer *transfer = begin(buffer, bytes, request);
    if (transfer)
        copy_at_once((uintptr_t)buffer, transfer->copy, (size_t)bytes, false);
    return PMPI_Isend(transfer ? transfer->copy : buffer, bytes, type, to, tag, comm, request);
}

int MPI_Irecv(void *buffer, int bytes, MPI_Datatype type, int from, int tag, MPI_Comm comm,
              MPI_Request *request)
{
    struct transfer *transfer = begin(buffer, bytes, request);
    if (transfer)
        transfer->destination = (uintptr_t)buffer;
    return PMPI_Irecv(transfer ? transfer->copy : buffer, bytes, type, from, tag, comm, request);
}

int MPI_Testall(int count, MPI_Request requests[], int *done, MPI_Status statuses[])
{
    int result = PMPI_Testall(count, requests, done, statuses);
    for (int i = 0; i < count && *done; i++) {
        for (struct transfer *each = transfers; each < transfers + MAX_TRANSFERS; each++) {
            if (each->request != &requests[i])
                continue;
            int bytes = 0;
            if (each->destination)
                MPI_Get_count(&statuses[i], MPI_BYTE, &bytes);
            if (bytes > 0)
                copy_at_once(each->destination, each->copy, (size_t)bytes, true);
            free(each->copy);
            *each = (struct transfer){0};
        }
    }
    return result;
}
