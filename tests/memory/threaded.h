#ifndef TESTS_THREADED_H
#define TESTS_THREADED_H

#include "harness.h"

#include <pthread.h>
#include <stdint.h>

/* Runs `work` in several threads at once. It gets its thread's number, and returns a fault's text
 * or NULL. */
static inline void expect_no_fault_in_threads(void *(*work)(void *))
{
    enum { THREADS = 3 };
    pthread_t threads[THREADS];
    for (uintptr_t i = 0; i < THREADS; i++)
        pthread_create(&threads[i], NULL, work, (void *)i);
    for (int i = 0; i < THREADS; i++) {
        void *fault;
        pthread_join(threads[i], &fault);
        EXPECT(!fault, "%s", (char *)fault);
    }
}

#endif
