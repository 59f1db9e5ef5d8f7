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
static char skip_reason[256]; /* of the running test, on this rank */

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

void harness_note_skip(const char *reason)
{
    snprintf(skip_reason, sizeof skip_reason, "%s", *reason ? reason : "no reason given");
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

/* world_size if there is none. It uses no reduction, which a layer under test would take. */
static int first_rank_where(char condition)
{
    char all[world_size];
    PMPI_Allgather(&condition, 1, MPI_CHAR, all, 1, MPI_CHAR, MPI_COMM_WORLD);
    int rank = 0;
    while (rank < world_size && !all[rank])
        rank++;
    return rank;
}

/* Returns whether any rank skipped it. */
static bool run(const TTest *test)
{
    *skip_reason = '\0';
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
    int first_to_skip = first_rank_where(*skip_reason);
    if (world_rank == first_to_skip)
        printf("skipped: %s: %s\n", test->name, skip_reason);
    else if (world_rank == 0 && first_to_skip == world_size)
        printf("ok %s (%.2f s)\n", test->name, MPI_Wtime() - start);
    fflush(stdout);
    return first_to_skip < world_size;
}

static bool is_named(const TTest *test, const char *argument)
{
    return strcmp(argument + (*argument == '-'), test->name) == 0;
}

static bool is_wanted(const TTest *test, int argc, char **argv)
{
    bool any_asked_for = false;
    for (int i = 1; i < argc; i++) {
        if (is_named(test, argv[i]))
            return *argv[i] != '-';
        any_asked_for |= *argv[i] != '-';
    }
    return !any_asked_for;
}

static bool exists(const char *argument)
{
    for (int i = 0; i < test_count; i++)
        if (is_named(tests[i], argument))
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
    const char *banner = getenv("TEST_MPI_BANNER");
    if (banner && !mpi_release_of(banner)) {
        printf("FAILED: the loaded MPI is not %s\n", banner);
        fail_job();
    }

    for (int i = 1; i < argc; i++) {
        if (!exists(argv[i])) {
            printf("FAILED: the test %s does not exist\n", argv[i]);
            fail_job();
        }
    }
    int ran = 0, skipped = 0;
    for (int i = 0; i < test_count; i++) {
        if (is_wanted(tests[i], argc, argv)) {
            skipped += run(tests[i]);
            ran++;
        }
    }
    if (ran == 0) {
        printf("FAILED: no test ran\n");
        fail_job();
    }
    MPI_Finalize();
    return skipped ? EXIT_SKIPPED : EXIT_SUCCESS;
}
