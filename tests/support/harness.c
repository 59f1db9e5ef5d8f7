#include "harness.h"

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { MAX_TESTS = 256, EXIT_SKIPPED = 77 };

int world_rank;
int world_size;

static const TTest *tests[MAX_TESTS];
static int test_count;

void harness_add(const TTest *test)
{
    if (test_count == MAX_TESTS)
        abort();
    tests[test_count++] = test;
}

void harness_skip(const char *reason)
{
    if (world_rank == 0)
        printf("skipped: %s\n", reason);
    fflush(stdout);
    MPI_Finalize();
    exit(EXIT_SKIPPED);
}

uint64_t harness_random(uint64_t *seed)
{
    uint64_t bits = *seed += UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    bits = (bits ^ bits >> 27) * UINT64_C(0x94d049bb133111eb);
    return bits ^ bits >> 31;
}

size_t harness_resident_bytes(void)
{
    char line[128] = "";
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file) || !strchr(line, ' '))
        abort();
    fclose(file);
    return strtoul(strchr(line, ' '), NULL, 10) * (size_t)sysconf(_SC_PAGESIZE);
}

static void fail_job(void)
{
    fflush(NULL);
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
}

static void run(const TTest *test)
{
    Suite *suite = suite_create(test->file);
    TCase *one_test = tcase_create(test->name);
    tcase_add_test(one_test, test);
    suite_add_tcase(suite, one_test);
    SRunner *runner = srunner_create(suite);
    srunner_set_fork_status(runner, CK_NOFORK);
    double start = MPI_Wtime();
    srunner_run_all(runner, CK_SILENT);
    if (srunner_ntests_run(runner) != 1 || srunner_ntests_failed(runner) != 0) {
        printf("FAILED on rank %d of %d: %s\n", world_rank, world_size, test->name);
        srunner_print(runner, CK_NORMAL);
        fail_job();
    }
    srunner_free(runner);
    MPI_Barrier(MPI_COMM_WORLD);
    if (world_rank == 0)
        printf("ok %s (%.2f s)\n", test->name, MPI_Wtime() - start);
    fflush(stdout);
}

static bool is_named(const TTest *test, int argc, char **argv)
{
    for (int i = 1; i < argc; i++)
        if (strcmp(argv[i], test->name) == 0)
            return true;
    return false;
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv,
                    getenv("TEST_THREADS") ? MPI_THREAD_MULTIPLE : MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &world_size);

    /* Another MPI's launcher starts many worlds of one rank, in which most tests pass. */
    const char *expected = getenv("TEST_RANKS");
    if (expected && strtol(expected, NULL, 10) != world_size) {
        printf("FAILED: launched with %s ranks, but the world has %d\n", expected, world_size);
        fail_job();
    }

    int ran = 0;
    for (int i = 0; i < test_count; i++) {
        if (argc == 1 || is_named(tests[i], argc, argv)) {
            run(tests[i]);
            ran++;
        }
    }
    if (ran == 0 || (argc > 1 && ran != argc - 1)) {
        printf("FAILED: a test that was asked for does not exist\n");
        fail_job();
    }
    MPI_Finalize();
    return EXIT_SUCCESS;
}
