/* A program that links neither redop nor OpenMP, and so cannot use the harness.
 *
 *     host FOLDER local|global SCENARIO...
 *
 * It runs on two ranks. Each scenario leaves the process as it is for the next, and all of them
 * end with a normal exit. */
#include "plugin.h"

#include <dlfcn.h>
#include <malloc.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPECT(condition, ...)                                                                     \
    ((condition) ? (void)0 : (printf("FAILED at line %d: ", __LINE__), printf(__VA_ARGS__), fail()))

typedef struct loaded {
    void *handle;
    const plugin *calls;
} loaded;

static const char *folder;
static int scope, rank;
static int closures_made, closures_ended;
static void *close_after_finalize[4];
static int late_count;
static const plugin *free_after_finalize;

static __attribute__((noreturn)) void fail(void)
{
    printf("\n");
    fflush(stdout);
    _Exit(EXIT_FAILURE);
}

static void *open_plugin(const char *name, int mode)
{
    char path[4096];
    snprintf(path, sizeof path, "%s/%s.so", folder, name);
    return dlopen(path, mode);
}

static loaded load(const char *name)
{
    loaded opened = {open_plugin(name, RTLD_NOW | scope), NULL};
    EXPECT(opened.handle, "%s", dlerror());
    opened.calls = dlsym(opened.handle, "plugin_table");
    EXPECT(opened.calls, "%s", dlerror());
    return opened;
}

static void unload(loaded opened)
{
    EXPECT(dlclose(opened.handle) == 0, "%s", dlerror());
}

static bool is_loaded(const char *name)
{
    void *handle = open_plugin(name, RTLD_LAZY | RTLD_NOLOAD);
    if (handle)
        dlclose(handle);
    return handle;
}

static long value_at(int i)
{
    return i * (rank + 1L);
}

static void expect_sums(const long *sums)
{
    for (int i = 0; i < LENGTH; i++)
        EXPECT(sums[i] == 3L * i, "sum %d is %ld", i, sums[i]);
}

static void expect_marked_sums(const marked *sums, int build, bool offloaded)
{
    for (int i = 0; i < LENGTH; i++)
        EXPECT(sums[i].value == 3L * i && sums[i].build == build && sums[i].offloaded == offloaded,
               "sum %d is %ld, from build %d, offloaded %d", i, sums[i].value, sums[i].build,
               sums[i].offloaded);
}

static void expect_runs(loaded opened, int kind, int build)
{
    marked sums[LENGTH];
    int status = opened.calls->reduce(kind, kind == ON_MIC ? rank : 0, value_at, sums);
    EXPECT(status == 0, "%s", opened.calls->last_error());
    expect_marked_sums(sums, build, kind == ON_MIC);
}

/* The message has the cause and the cure, and the op goes on working on the CPU. */
static void expect_refused(const char *name, int index, int build, const char *cause,
                           const char *cure)
{
    loaded opened = load(name);
    marked sums[LENGTH];
    int status = opened.calls->reduce(ON_MIC, index, value_at, sums);
    const char *message = opened.calls->last_error();
    EXPECT(status == NO_DEVICE && strstr(message, cause) && strstr(message, cure), "%s gave %d: %s",
           name, status, message);
    expect_marked_sums(sums, build, false);
    unload(opened);
}

static void expect_offloads(const char *name, int build)
{
    loaded opened = load(name);
    expect_runs(opened, ON_MIC, build);
    unload(opened);
}

static void two_at_once(void)
{
    loaded first = load("first"), second = load("second");
    for (int round = 0; round < 2; round++) {
        expect_runs(first, ON_MIC, 1);
        expect_runs(second, ON_MIC, 2);
    }
    unload(first);
    expect_runs(second, ON_MIC, 2);
    unload(second);
}

static void in_namespace(void)
{
    expect_offloads("namespace", 3);
}

static void with_cuda(void)
{
    loaded opened = load("with_cuda");
    void *symbol = dlsym(opened.handle, "sum_on_cuda");
    int (*sum_on_cuda)(long *values);
    memcpy(&sum_on_cuda, &symbol, sizeof symbol);
    for (int round = 0; round < 2; round++) {
        long values[LENGTH];
        for (int i = 0; i < LENGTH; i++)
            values[i] = value_at(i);
        EXPECT(sum_on_cuda(values) == 0, "%s", opened.calls->last_error());
        expect_sums(values);
        expect_runs(opened, ON_MIC, 1);
    }
    unload(opened);

    void *driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
    symbol = driver ? dlsym(driver, "standin_calls") : NULL;
    long (*calls)(const char *function);
    memcpy(&calls, &symbol, sizeof symbol);
    EXPECT(calls && calls("cuLaunchKernel") >= 2, "the stand-in driver launched no kernel");
}

/* It is run both before and after a sound plugin has given the runtime its devices. */
static void broken_builds(void)
{
    expect_refused("plain", 0, 1, "built without offload", "redop-mic");
    expect_refused("gcc_openmp", 0, 1, "MIC", "redop-mic");
    expect_refused("host_only", 0, 1, "MIC", "redop-mic");
    expect_refused("no_image", 0, 1, "left out the device image", "link it with clang");
    expect_refused("archived", 0, 1, "lacks __omp_offloading", "static archive");
}

/* The runtime would fail on that image as it readied the device for this one. */
static void beside_broken_image(void)
{
    expect_refused("second", 0, 2, "archived.so lacks", "static archive");
}

static void no_host_fallback(void)
{
    expect_refused("host_only", 0, 1, "ran its region on the host", "-fopenmp-targets");
}

static void bad_index(void)
{
    expect_refused("first", 4096, 1, "no MIC device 4096", "pass an index from 0 to");
    expect_refused("first", -1, 1, "no MIC device -1", "pass an index from 0 to");
}

static void disabled(void)
{
    setenv("OMP_TARGET_OFFLOAD", "disabled", 1);
    expect_refused("first", 0, 1, "OMP_TARGET_OFFLOAD is disabled", "unset it");
}

/* Under this policy, a region with no device ends the process. */
static void missing(void)
{
    setenv("OMP_TARGET_OFFLOAD", "mandatory", 1);
    expect_refused("foreign", 0, 1, "libomptarget has none", "installed");
}

/* Linked with clang's own two flags and no more. */
static void bare_links(void)
{
    for (int round = 0; round < 2; round++)
        expect_offloads("bare_first", 1);
    loaded first = load("bare_first");
    if (scope == RTLD_GLOBAL)
        expect_refused("bare_second", 0, 2, "same source file", "-Bsymbolic");
    else
        expect_offloads("bare_second", 2);
    unload(first);
}

/* Loaded and closed before it ever meets a device, as a host does to look at a plugin. */
static void closed_unused(void)
{
    unload(load("bare_first"));
}

/* As in R, or in a host that is threaded itself. */
static void gcc_openmp_first(void)
{
    EXPECT(dlopen("libgomp.so.1", RTLD_NOW | RTLD_GLOBAL), "%s", dlerror());
}

/* Rank 1 starts only once rank 0 has closed the plugin, so rank 0's combines come after that. */
static void reduce_across_close(const char *name, int kind, bool frees)
{
    loaded opened = load(name);
    MPI_Op closure = opened.calls->make_closure(&closures_ended);
    MPI_Op kernel = opened.calls->make_kernel(kind, 2);
    closures_made++;
    long values[LENGTH];
    marked marks[LENGTH];
    for (int i = 0; i < LENGTH; i++)
        marks[i] = (marked){values[i] = value_at(i), -1, -1};
    MPI_Datatype type;
    MPI_Type_contiguous(sizeof(marked), MPI_BYTE, &type);
    MPI_Type_commit(&type);

    MPI_Request requests[2];
    if (rank == 1)
        MPI_Recv(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (!frees)
        unload(opened);
    MPI_Iallreduce(MPI_IN_PLACE, values, LENGTH, MPI_LONG, closure, MPI_COMM_WORLD, &requests[0]);
    MPI_Iallreduce(MPI_IN_PLACE, marks, LENGTH, type, kernel, MPI_COMM_WORLD, &requests[1]);
    if (frees) {
        opened.calls->free_ops();
        unload(opened);
    }
    if (rank == 0) {
        EXPECT(is_loaded(name), "%s is gone while its ops are pending", name);
        MPI_Send(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD);
    }
    for (int i = 0; i < 2; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);
    expect_sums(values);
    expect_marked_sums(marks, 1, kind == ON_MIC);
    MPI_Type_free(&type);
}

static void pending_on_cpu(void)
{
    reduce_across_close("plain", ON_CPU, true);
}

static void alive_on_cpu(void)
{
    reduce_across_close("plain", ON_CPU, false);
}

static void pending_and_alive_on_mic(void)
{
    reduce_across_close("first", ON_MIC, true);
    reduce_across_close("first", ON_MIC, false);
}

static void keep_until_after_finalize(const char *name, int kind)
{
    loaded opened = load(name);
    opened.calls->make_closure(&closures_ended);
    opened.calls->make_kernel(kind, 2);
    closures_made++;
    expect_runs(opened, kind, 1);
    free_after_finalize = opened.calls;
    close_after_finalize[late_count++] = opened.handle;
    close_after_finalize[late_count] = dlopen("libredop.so.0", RTLD_NOW | scope);
    EXPECT(close_after_finalize[late_count++], "%s", dlerror());
}

static void late_close_on_cpu(void)
{
    keep_until_after_finalize("plain", ON_CPU);
}

static void late_close_on_mic(void)
{
    keep_until_after_finalize("bare_first", ON_MIC);
}

static size_t mapping_count(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    EXPECT(maps, "cannot read the process's mappings");
    size_t lines = 0;
    for (int c; (c = getc(maps)) != EOF;)
        lines += c == '\n';
    fclose(maps);
    return lines;
}

static size_t heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return heap.uordblks + heap.hblkhd;
}

static void cycle(const char *name, int kind)
{
    enum { WARM_UP = 20, CYCLES = 100, MOST_BYTES_A_CYCLE = 100 };
    size_t heap = 0, mappings = 0;
    for (int i = 0; i < WARM_UP + CYCLES; i++) {
        if (i == WARM_UP) {
            mappings = mapping_count();
            heap = heap_bytes();
        }
        loaded opened = load(name);
        expect_runs(opened, kind, 1);
        unload(opened);
        EXPECT(kind != ON_CPU || !is_loaded(name), "%s stays loaded with no op alive", name);
    }
    EXPECT(heap_bytes() <= heap + CYCLES * MOST_BYTES_A_CYCLE, "%s: the heap grew by %zu bytes",
           name, heap_bytes() - heap);
    EXPECT(mapping_count() <= mappings + 4, "%s: %zu more mappings", name,
           mapping_count() - mappings);
}

static void cycles_on_cpu(void)
{
    cycle("plain", ON_CPU);
}

static void cycles_on_mic(void)
{
    cycle("bare_first", ON_MIC);
    cycle("first", ON_MIC);
}

static const struct scenario {
    const char *name;
    void (*run)(void);
} scenarios[] = {
    {"two_at_once", two_at_once},
    {"in_namespace", in_namespace},
    {"with_cuda", with_cuda},
    {"broken_builds", broken_builds},
    {"beside_broken_image", beside_broken_image},
    {"no_host_fallback", no_host_fallback},
    {"bad_index", bad_index},
    {"disabled", disabled},
    {"missing", missing},
    {"bare_links", bare_links},
    {"closed_unused", closed_unused},
    {"gcc_openmp_first", gcc_openmp_first},
    {"pending_on_cpu", pending_on_cpu},
    {"alive_on_cpu", alive_on_cpu},
    {"pending_and_alive_on_mic", pending_and_alive_on_mic},
    {"late_close_on_cpu", late_close_on_cpu},
    {"late_close_on_mic", late_close_on_mic},
    {"cycles_on_cpu", cycles_on_cpu},
    {"cycles_on_mic", cycles_on_mic},
};

static void run(const char *name)
{
    size_t i = 0, count = sizeof scenarios / sizeof *scenarios;
    while (i < count && strcmp(scenarios[i].name, name) != 0)
        i++;
    EXPECT(i < count, "there is no scenario %s", name);
    scenarios[i].run();
    if (rank == 0)
        printf("ok %s\n", name);
    fflush(stdout);
}

int main(int argc, char **argv)
{
    EXPECT(argc > 3, "usage: host FOLDER local|global SCENARIO...");
    EXPECT(!dlsym(RTLD_DEFAULT, "redop_create") && !dlsym(RTLD_DEFAULT, "omp_get_num_devices"),
           "the host has redop or OpenMP of its own");
    folder = argv[1];
    scope = strcmp(argv[2], "global") == 0 ? RTLD_GLOBAL : RTLD_LOCAL;
    int size, level;
    MPI_Init_thread(NULL, NULL, MPI_THREAD_FUNNELED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    EXPECT(size == 2, "the world has %d ranks", size);
    for (int i = 3; i < argc; i++)
        run(argv[i]);
    MPI_Finalize();

    EXPECT(closures_ended == closures_made, "%d of %d closures ended", closures_ended,
           closures_made);
    if (free_after_finalize)
        free_after_finalize->free_ops();
    for (int i = 0; i < late_count; i++)
        EXPECT(dlclose(close_after_finalize[i]) == 0, "%s", dlerror());
    EXPECT(closures_ended == closures_made, "a closure ended twice");
    EXPECT(!is_loaded("plain"), "a plugin stays loaded after its ops have ended");
    return EXIT_SUCCESS;
}
