/* The results, as a table for people and as CSV or JSON for programs. Only rank 0 reports. */
#ifndef BENCH_REPORT_H
#define BENCH_REPORT_H

#include "measure.h"

#include <stdio.h>

typedef struct {
    const options *chosen;
    const lineup *all;
    const machine *here;
    const char *command, *settings, *isa, *trampoline;
    char started[32], device[128];
    size_results *sizes;
    size_t finished;
} report;

/* A format. Whenever one of these returns, what it has written is whole. Each may be NULL. */
typedef struct {
    void (*begin)(const report *run, FILE *file);
    void (*add_size)(const report *run, FILE *file);
    void (*end)(const report *run, FILE *file);
} writer;

extern const writer table_writer, csv_writer, json_writer;

/* Opens the output, and writes the header. */
bool begin_report(report *run, char **argv);

/* Writes the size that was finished last. */
void report_size(const report *run);

void end_report(report *run);

/* Over the finished sizes. */
estimate mean_speedup(const report *run, size_t member);

#endif
