/* Runs Check tests on every rank. A file of TEST(name) { ... } blocks is a whole program: the
 * harness has main, which runs the tests named as arguments, or else all but those named as -NAME.
 * The first failure on any rank ends the job, since the other ranks would wait for it. */
#ifndef HARNESS_H
#define HARNESS_H

#include "which_mpi.h"

#include <check.h>
#include <redop.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

extern int world_rank;
extern int world_size;

void harness_add(const TTest *test);

/* Ends a test program as skipped, saying why. Every rank calls it. */
__attribute__((noreturn)) void harness_skip(const char *reason);

/* Leaves a TEST block that cannot run here, on any or all ranks. The other blocks still run, and
 * unless one fails, the program ends as skipped. */
#define SKIP(reason)                                                                               \
    do {                                                                                           \
        harness_note_skip(reason);                                                                 \
        return;                                                                                    \
    } while (0)
void harness_note_skip(const char *reason);

/* SplitMix64: the next number of a seeded sequence. */
uint64_t harness_random(uint64_t *seed);

/* Bytes of the process that are in memory. */
size_t harness_resident_bytes(void);

/* Check's own assertions write to a file each time they pass, which is too slow in a loop. */
#define EXPECT(condition, ...) ((condition) ? (void)0 : (void)ck_abort_msg(__VA_ARGS__))

#define EXPECT_OK(call)                                                                            \
    do {                                                                                           \
        int status_ = (call);                                                                      \
        EXPECT(status_ == REDOP_SUCCESS, "%s gave %d: %s", #call, status_, redop_last_error());    \
    } while (0)

/* The call fails with this code, and its message has these words in it. */
#define EXPECT_ERROR(call, code, words)                                                            \
    do {                                                                                           \
        int status_ = (call);                                                                      \
        EXPECT(status_ == (code) && strstr(redop_last_error(), words),                             \
               "%s gave %d, \"%s\"; expected %s, \"%s\"", #call, status_, redop_last_error(),      \
               #code, words);                                                                      \
    } while (0)

#define TEST(name)                                                                                 \
    static void name##_body(int iteration);                                                        \
    __attribute__((constructor)) static void name##_add(void)                                      \
    {                                                                                              \
        static const TTest test = {#name, name##_body, __FILE__, __LINE__};                        \
        harness_add(&test);                                                                        \
    }                                                                                              \
    static void name##_body(int iteration __attribute__((unused)))

#ifdef __cplusplus
}
#endif

#endif
