#include "devices/cuda/copy.h"
#include "devices/cuda/context.h"

/* The driver refuses host memory of which only a part is pinned, and cannot say where a pinned part
 * begins. So what it refuses is halved, down to the byte that is at fault if one is. */
static rdp_cu_enum copy_in_parts(rdp_cu_stream stream, rdp_cu_address to, rdp_cu_address from,
                                 size_t bytes)
{
    for (size_t done = 0, part = bytes; done < bytes;) {
        rdp_cu_enum result = rdp_cu.cuMemcpyAsync(to + done, from + done, part, stream);
        if (result == RDP_CUDA_ERROR_INVALID_VALUE && part > 1) {
            part /= 2;
            continue;
        }
        if (result)
            return result;
        done += part;
        part = 2 * part < bytes - done ? 2 * part : bytes - done;
    }
    return 0;
}

int rdp_cuda_copy(int index, void *queue, void *to, rdp_space to_space, const void *from,
                  rdp_space from_space, size_t bytes)
{
    (void)to_space;
    (void)from_space;
    if (bytes == 0)
        return REDOP_SUCCESS;
    int status = rdp_cuda_enter(index);
    if (status)
        return status;
    rdp_cu_enum result = copy_in_parts(queue, rdp_cuda_address(to), rdp_cuda_address(from), bytes);
    rdp_cuda_leave();
    return rdp_cuda_result(result, "cuMemcpyAsync");
}

/* Halved in the same way, which also serves a stride that the driver refuses. */
static int copy_rows_in_parts(rdp_cu_stream stream, rdp_cu_rows job)
{
    for (size_t left = job.Height; left > 0;) {
        bool single = job.Height == 1;
        rdp_cu_enum result =
            single ? copy_in_parts(stream, job.dstDevice, job.srcDevice, job.WidthInBytes)
                   : rdp_cu.cuMemcpy2DAsync(&job, stream);
        if (result == RDP_CUDA_ERROR_INVALID_VALUE && !single) {
            job.Height /= 2;
            continue;
        }
        if (result)
            return rdp_cuda_result(result, single ? "cuMemcpyAsync" : "cuMemcpy2DAsync");
        job.dstDevice += job.Height * job.dstPitch;
        job.srcDevice += job.Height * job.srcPitch;
        left -= job.Height;
        job.Height = 2 * job.Height < left ? 2 * job.Height : left;
    }
    return REDOP_SUCCESS;
}

int rdp_cuda_copy_rows(int index, void *queue, void *to, rdp_space to_space, size_t to_stride,
                       const void *from, rdp_space from_space, size_t from_stride, size_t bytes,
                       size_t rows)
{
    if (bytes == 0 || (to_stride == bytes && from_stride == bytes))
        return rdp_cuda_copy(index, queue, to, to_space, from, from_space, bytes * rows);
    int status = rdp_cuda_enter(index);
    if (status)
        return status;
    status = copy_rows_in_parts(queue, (rdp_cu_rows){.srcMemoryType = RDP_CU_MEMORYTYPE_UNIFIED,
                                                     .srcDevice = rdp_cuda_address(from),
                                                     .srcPitch = from_stride,
                                                     .dstMemoryType = RDP_CU_MEMORYTYPE_UNIFIED,
                                                     .dstDevice = rdp_cuda_address(to),
                                                     .dstPitch = to_stride,
                                                     .WidthInBytes = bytes,
                                                     .Height = rows});
    rdp_cuda_leave();
    return status;
}
