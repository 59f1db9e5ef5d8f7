/* The results, as a table for people and as CSV or JSON for programs. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measuring/measure.h"

#include <stdio.h>

typedef struct {
    const options *chosen;
    lineup *all;
    const machine *here;
    const char *command, *settings, *other_build, *isa, *trampoline;
    char started[32], device[128];
    size_results *sizes;
    size_t finished;
    bool is_first, is_last; /* among the collectives that the command measures */
} report;

/* A format. Whenever one of these returns, what it has written is whole. Each may be NULL. */
typedef struct {
    void (*begin)(const report *run, FILE *file);
    void (*add_size)(const report *run, FILE *file);
    void (*end)(const report *run, FILE *file);
} writer;

extern const writer table_writer, csv_writer, json_writer, summary_writer;

/* Over the finished sizes. */
estimate mean_speedup(const report *run, size_t member);

#endif
