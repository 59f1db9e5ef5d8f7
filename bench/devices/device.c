#include "device.h"
#include "command_line/options.h"
#include "support/failure.h"

accelerator device;
int device_index;

bool open_device(redop_device kind, char *name, size_t room)
{
    if (kind == REDOP_DEVICE_CPU)
        return true;
    if (kind == REDOP_DEVICE_MIC)
        load_offload_module();
    if (!all_well())
        return false;
    if (redop_pick_device(kind, MPI_COMM_WORLD, &device_index) != REDOP_SUCCESS)
        return fail("--device %s: %s", device_names[kind], redop_last_error());
    device = kind == REDOP_DEVICE_CUDA ? cuda_accelerator : mic_accelerator;
    return device.open(&device, device_index) &&
           succeeded(redop_device_name(kind, device_index, name, room));
}

void close_device(void)
{
    if (device.close)
        device.close();
}
