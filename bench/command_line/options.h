/* The command line. */
#ifndef BENCH_OPTIONS_H
#define BENCH_OPTIONS_H

#include "workloads/collectives.h"
#include "workloads/operations.h"

enum { MAX_SIZES = 1024, MAX_ITERATIONS = 10000000 };

typedef enum { RUN, TUNE, SHOW_HELP, SHOW_VERSION, SHOW_INFO } request;
typedef enum { HOT, ROTATE, FRESH } buffer_use;
typedef enum { LATENCY, THROUGHPUT } timing_mode;
typedef enum { TABLE, CSV, JSON, SUMMARY } output_format;

extern const char *const buffer_names[], *const mode_names[], *const device_names[];

typedef struct {
    request request;
    collective collective; /* the one that is being measured, of those that follow */
    collective listed[MAX_COLLECTIVES];
    size_t listed_count;
    const operation *operation;
    const char *variants, *baseline; /* NULL for the defaults */
    const char *other_build;         /* the path of a libredop.so, or NULL */
    redop_device device;
    bool in_place;
    buffer_use buffers;
    timing_mode mode;
    size_t sizes[MAX_SIZES]; /* bytes, ascending */
    size_t size_count;
    bool default_sizes, default_collective;
    long iterations; /* 0: as many as the time allows */
    long warmup;     /* negative: likewise */
    double seconds;
    const char *output;          /* a file, or NULL */
    output_format format, shown; /* of that, and of the standard output */
    bool progress;
    const char *checked_tuning; /* the file that TUNE checks, or NULL if it makes one */
} options;

/* Needs no MPI. */
bool parse_options(int argc, char **argv, options *chosen);

/* What can be settled only once the number of ranks is known. */
bool fit_options_to_world(options *chosen);

void print_option_help(void);

#endif
