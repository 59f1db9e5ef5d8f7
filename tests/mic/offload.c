/* What is particular to MIC: proof of where regions run, and registered memory. */
#include "devices/backend.h"
#include "subjects.h"
#include "witness.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

static redop_op *witness_on(redop_device kind, int index)
{
    unsigned char state[REDOP_MAX_STATE_SIZE] = {[REDOP_MAX_STATE_SIZE - 1] = 42};
    redop_op *op;
    EXPECT_OK(redop_create_kernel(witness_kernel, state, 0, &op));
    EXPECT_OK(redop_set_device(op, kind, index));
    return op;
}

static void testify(const redop_op *op, const void *in, void *inout, int count)
{
    MPI_Reduce_local(in, inout, count, redop_mpi_type(op), redop_mpi_op(op));
}

static const void *image_of(const void *address)
{
    Dl_info info;
    EXPECT(dladdr(address, &info), "%p is in no image", address);
    return info.dli_fbase;
}

TEST(each_device_runs_an_image_of_its_own_on_copies)
{
    int count = 0;
    EXPECT_OK(redop_device_count(device_kind(), &count));
    EXPECT(count >= 2, "LLVM's x86-64 plugin has four devices, not %d", count);
    const void *images[3];
    for (int i = 0; i < 3; i++) {
        bool on_cpu = i == 2;
        redop_op *op = on_cpu ? witness_on(REDOP_DEVICE_CPU, 0) : witness_on(REDOP_DEVICE_MIC, i);
        testimony in = {0}, said = {0};
        testify(op, &in, &said, 1);
        EXPECT(said.on_host == on_cpu, "on_host is %d", said.on_host);
        EXPECT((said.element == &said) == on_cpu, "the element was at %p", said.element);
        EXPECT(said.last_state_byte == 42, "the state did not arrive whole");
        images[i] = image_of(said.code);
        redop_free(&op);
    }
    EXPECT(images[0] != images[1] && images[0] != images[2] && images[1] != images[2],
           "two of them ran the same image");
}

TEST(long_operands_share_one_bounded_buffer_and_several_threads)
{
    enum { COUNT = MANY_CHUNKS_BYTES / sizeof(testimony) };
    redop_op *op = witness_on(device_kind(), 0);
    testimony *in = calloc(COUNT, sizeof *in), *said = calloc(COUNT, sizeof *said);
    EXPECT(in && said, "no memory");
    testify(op, in, said, COUNT);
    uintptr_t start = (uintptr_t)said[0].element;
    testify(op, in, said, COUNT);
    int last_thread = 0;
    for (int i = 0; i < COUNT; i++) {
        EXPECT(!said[i].on_host, "element %d was combined on the host", i);
        EXPECT((uintptr_t)said[i].element - start < (2 << 20), "element %d was elsewhere", i);
        last_thread = said[i].thread > last_thread ? said[i].thread : last_thread;
    }
    EXPECT(last_thread == 1, "with OMP_NUM_THREADS=2 the last thread was %d", last_thread);
    free(in);
    free(said);
    redop_free(&op);
}

TEST(registered_memory_is_combined_where_it_is)
{
    redop_op *op = witness_on(device_kind(), device_index());
    testimony blank[4] = {0};
    buffer pool = buffer_make(true, 0, blank, sizeof blank);
    /* This device shares the host's address space, so the test can look. */
    testimony *elements = (testimony *)(void *)pool.bytes;
    testify(op, elements, elements + 2, 2);
    EXPECT(elements[3].element == &elements[3] && !elements[3].on_host, "it was moved");
    buffer_free(&pool);
    redop_free(&op);
}

/* out is source `alias`, or a buffer of its own if that is RDP_MAX_SOURCES. */
static void try_fold(subject *tried, int n, int alias)
{
    enum { COUNT = 77 };
    buffer buffers[RDP_MAX_SOURCES + 1];
    const void *sources[RDP_MAX_SOURCES + 1];
    for (int i = 0; i <= RDP_MAX_SOURCES; i++) {
        char *values = subject_values(tried, COUNT, (uint64_t)i);
        buffers[i] = buffer_make(true, 0, values, COUNT * tried->size);
        sources[i] = buffers[i].bytes;
        free(values);
    }
    const rdp_binding *binding = tried->op->binding;
    EXPECT_OK(binding->backend->fold(binding->index, NULL, binding->program, tried->op->kernel,
                                     sources, n, buffers[alias].bytes, COUNT));
    char *total = subject_total(tried, COUNT, n);
    buffer_expect(&buffers[alias], total, "out");
    free(total);
    for (int i = 0; i <= RDP_MAX_SOURCES; i++)
        buffer_free(&buffers[i]);
}

TEST(the_back_end_folds_several_sources)
{
    for (subject_name name = 0; name < SUBJECTS; name++) {
        subject tried = subject_on_device(name, 0);
        for (int n = 2; n <= RDP_MAX_SOURCES; n++) {
            try_fold(&tried, n, RDP_MAX_SOURCES);
            for (int alias = name < CHAIN ? 0 : n - 1; alias < n; alias++)
                try_fold(&tried, n, alias);
        }
        redop_free(&tried.op);
    }
}

static int note_failure(int code, const char *message, void *seen)
{
    (void)message;
    *(int *)seen = code;
    return REDOP_CONTINUE;
}

static int try_combine(const subject *tried, const void *in, void *inout, int count)
{
    int code = REDOP_SUCCESS;
    redop_set_error_handler(note_failure, &code);
    testify(tried->op, in, inout, count);
    redop_set_error_handler(NULL, NULL);
    return code;
}

TEST(misused_registered_memory_is_refused)
{
    char ones[16];
    memset(ones, 1, sizeof ones);
    subject tried = subject_on_device(BYTE_SUM, 0);
    buffer kept = buffer_make(true, 0, ones, 8);
    redop_device mic = REDOP_DEVICE_MIC;
    EXPECT_ERROR(try_combine(&tried, ones, kept.bytes, 9), REDOP_ERR_ARG, "only partly");
    EXPECT_OK(redop_set_device(tried.op, mic, 1));
    EXPECT_ERROR(try_combine(&tried, ones, kept.bytes, 8), REDOP_ERR_ARG, "is on MIC device 0");
    buffer_expect(&kept, ones, "the buffer");

    EXPECT_ERROR(redop_register_memory(kept.bytes + 7, 4, mic, 0), REDOP_ERR_ARG, "overlap");
    EXPECT_ERROR(redop_register_memory(NULL, 4, mic, 0), REDOP_ERR_ARG, "no buffer");
    EXPECT_ERROR(redop_register_memory(ones, 0, mic, 0), REDOP_ERR_ARG, "no buffer");
    EXPECT_ERROR(redop_register_memory(ones, SIZE_MAX, mic, 0), REDOP_ERR_ARG, "no buffer");
    EXPECT_ERROR(redop_register_memory(ones, 4, mic, 99), REDOP_ERR_NO_DEVICE, "device 99");
    EXPECT_ERROR(redop_unregister_memory(kept.bytes + 1), REDOP_ERR_ARG, "not the start");
    EXPECT_ERROR(redop_set_stream(tried.op, ones), REDOP_ERR_ARG, "no CUDA device");
    buffer_free(&kept);
    EXPECT_ERROR(redop_unregister_memory(kept.bytes), REDOP_ERR_ARG, "not the start");
    redop_free(&tried.op);
}
