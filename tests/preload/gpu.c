/* One rank passes GPU memory, though its MPI has said that it takes none. */
#include "small_driver.h"
#include "spy.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum { COUNT = 1000, UNTOUCHED = -1 };

static void add_every_other(void *in, void *inout, int *count, MPI_Datatype *type)
{
    (void)type;
    for (int i = 0; i < 2 * *count; i += 2)
        ((int *)inout)[i] += ((int *)in)[i];
}

#ifdef OPEN_MPI
static void start_and_wait_with(const small_driver *driver)
{
    static int host[COUNT];
    int *data = driver ? (int *)driver->view : host;
    for (int i = 0; i < COUNT; i++)
        data[i] = i + world_rank;
    MPI_Request request;
    MPI_Iallreduce(MPI_IN_PLACE, driver ? (void *)driver->memory : host, COUNT, MPI_INT, MPI_SUM,
                   MPI_COMM_WORLD, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    for (int i = 0; i < COUNT; i++)
        ck_assert_int_eq(data[i], 2 * i + 1);
}
#endif

static void reduce_with(const small_driver *driver, reduction call, int way)
{
    static int host[2][2 * COUNT];
    bool send_there = driver && (way & 1), recv_there = driver && (way & 2), in_place = way & 4;
    enum { RECV_AT = DEVICE_BYTES / 2 };
    int *send = send_there ? (int *)driver->view : host[0];
    int *recv = recv_there ? (int *)(driver->view + RECV_AT) : host[1];
    for (int i = 0; i < 2 * COUNT; i++) {
        send[i] = i + world_rank;
        recv[i] = in_place ? send[i] : UNTOUCHED;
    }
    bool has_result = call.collective != REDUCE || world_rank == call.root;
    call.send = send_there ? (void *)driver->memory : send;
    call.send = in_place && has_result ? MPI_IN_PLACE : call.send;
    call.recv = recv_there ? (void *)(driver->memory + RECV_AT) : recv;
    EXPECT(call_seen(call) == MPI_SUCCESS && !went_to_mpi(), "way %d went to the MPI", way);
    int stride = call.op == MPI_SUM ? 1 : 2;
    int first = call.collective == SCATTER ? world_rank * COUNT : 0;
    for (int i = 0; i < stride * COUNT && has_result; i++) {
        int kept = in_place ? i + world_rank : UNTOUCHED;
        EXPECT(recv[i] == (i % stride ? kept : 2 * (first + i) + 1), "way %d: [%d] is %d", way, i,
               recv[i]);
    }
}

TEST(gpu_memory_is_copied_by_a_driver_that_comes_after_the_set_up)
{
    ck_assert(world_size == 2 && sum_is_fast(MPI_COMM_WORLD, 1 << 20));
    const small_driver *driver = NULL;
    if (world_rank == 1) {
        void *library = dlopen(getenv("DRIVER"), RTLD_NOW | RTLD_LOCAL);
        ck_assert_msg(library, "%s", dlerror());
        driver = dlsym(library, "driver");
    }
    MPI_Op op;
    MPI_Op_create(add_every_other, true, &op);
    MPI_Datatype spaced;
    MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &spaced);
    MPI_Type_commit(&spaced);
    for (int way = 0; way < 8; way++) {
        reduction call = {.count = COUNT, .type = MPI_INT, .op = MPI_SUM, .comm = MPI_COMM_WORLD};
        for (call.collective = 0; call.collective < COLLECTIVE_COUNT; call.collective++)
            for (call.root = 0; call.root < 2; call.root++)
                reduce_with(driver, call, way);
        reduce_with(driver, (reduction){ALLREDUCE, 0, 0, COUNT, spaced, op, 0, call.comm}, way);
    }
#ifdef OPEN_MPI
    start_and_wait_with(driver);
#endif
    ck_assert(!driver || driver->open == 0);
    MPI_Type_free(&spaced);
    MPI_Op_free(&op);
}
