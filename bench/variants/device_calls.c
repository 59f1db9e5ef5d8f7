#include "device_calls.h"
#include "devices/device.h"
#include "mpi_calls.h"
#include "support/failure.h"

static size_t input_bytes(const contender *self, int count)
{
    return input_count(&self->call, (size_t)count) * self->chosen->operation->size;
}

static const void *staged_send(const contender *self, const void *send)
{
    return send == MPI_IN_PLACE ? send : self->scratch_send;
}

static void copy_result_back(const contender *self, void *recv, int count)
{
    size_t elements = result_span(&self->call, (size_t)count, world_rank).count;
    if (elements)
        device.memory.write(recv, self->scratch_recv, elements * self->chosen->operation->size);
}

static void start_through_host(contender *self, const void *send, void *recv, int count)
{
    size_t bytes = input_bytes(self, count);
    bool in_place = send == MPI_IN_PLACE;
    if (!in_place)
        device.memory.read(self->scratch_send, send, bytes);
    if (in_place || self->call.kind == REDUCE_LOCAL)
        device.memory.read(self->scratch_recv, recv, bytes);
    mpi_steps.start(self, staged_send(self, send), self->scratch_recv, count);
    if (self->call.form == BLOCKING)
        copy_result_back(self, recv, count);
}

static void wait_through_host(contender *self, void *recv, int count)
{
    mpi_steps.wait(self, self->scratch_recv, count);
    copy_result_back(self, recv, count);
}

static void bind_through_host(contender *self, const void *send, void *recv, int count)
{
    (void)recv;
    mpi_steps.bind(self, staged_send(self, send), self->scratch_recv, count);
}

static void unbind_through_host(contender *self)
{
    mpi_steps.unbind(self);
}

const call_steps host_route_steps = {start_through_host, wait_through_host, bind_through_host,
                                     unbind_through_host};

/* A combine reads two operands and writes one: the traffic of copying one and a half. */
static void copy_within_device(contender *self, const void *send, void *recv, int count)
{
    size_t elements = input_count(&self->call, (size_t)count);
    device.copy(recv, send, (elements + elements / 2) * self->chosen->operation->size);
}

const call_steps device_copy_steps = {.start = copy_within_device};

/* Two operands out and one back, as a combine on host buffers needs. */
static void transfer(contender *self, const void *send, void *recv, int count)
{
    size_t bytes = input_bytes(self, count);
    device.memory.write(self->scratch_send, send, bytes);
    device.memory.write(self->scratch_recv, recv, bytes);
    device.memory.read(recv, self->scratch_send, bytes);
}

const call_steps transfer_steps = {.start = transfer};
