#ifndef BENCH_TUNING_H
#define BENCH_TUNING_H

#include <stdint.h>

/* What -march=native would give a baseline, in a program that still runs on any node. Clang 14
 * cannot clone a static function, and ThreadSanitizer is not ready when clones are resolved. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__SANITIZE_THREAD__) &&                  \
    (!defined(__clang__) || __clang_major__ >= 15)
#define FOR_EACH_ISA __attribute__((target_clones("avx512f", "avx2", "default")))
#else
#define FOR_EACH_ISA
#endif

#endif
