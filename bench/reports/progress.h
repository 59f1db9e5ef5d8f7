/* Tells whoever is waiting which size is being measured. Only rank 0 does. */
#ifndef BENCH_PROGRESS_H
#define BENCH_PROGRESS_H

#include "report.h"

void show_progress(const report *run);

/* On a terminal, before anything else is printed. */
void wipe_progress(const report *run);

#endif
