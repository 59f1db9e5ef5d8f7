#include "device_calls.h"
#include "devices/device.h"

static size_t input_bytes(const contender *self, int count)
{
    return input_count(self->chosen, (size_t)count) * self->chosen->operation->size;
}

void call_through_host(const contender *self, const void *send, void *recv, int count)
{
    size_t bytes = input_bytes(self, count);
    bool in_place = send == MPI_IN_PLACE;
    if (!in_place)
        device.memory.read(self->scratch_send, send, bytes);
    if (in_place || self->chosen->collective == REDUCE_LOCAL)
        device.memory.read(self->scratch_recv, recv, bytes);
    call_mpi(self, in_place ? send : self->scratch_send, self->scratch_recv, count);
    if (receives(self->chosen))
        device.memory.write(recv, self->scratch_recv,
                            (size_t)count * self->chosen->operation->size);
}

/* A combine reads two operands and writes one: the traffic of copying one and a half. */
void call_device_copy(const contender *self, const void *send, void *recv, int count)
{
    size_t elements = input_count(self->chosen, (size_t)count);
    device.copy(recv, send, (elements + elements / 2) * self->chosen->operation->size);
}

/* Two operands out and one back, as a combine on host buffers needs. */
void call_transfer(const contender *self, const void *send, void *recv, int count)
{
    size_t bytes = input_bytes(self, count);
    device.memory.write(self->scratch_send, send, bytes);
    device.memory.write(self->scratch_recv, recv, bytes);
    device.memory.read(recv, self->scratch_send, bytes);
}
