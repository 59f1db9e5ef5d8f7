/* Where a report goes. Only rank 0 reports. */
#ifndef BENCH_OUTPUT_H
#define BENCH_OUTPUT_H

#include "report.h"

/* Opens the output, and writes the header. */
bool begin_report(report *run, char **argv);

/* Writes the size that was finished last. */
void report_size(const report *run);

void end_report(report *run);

#endif
