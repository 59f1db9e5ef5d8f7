/* The result format, which CSV and JSON share. Within a version, fields are only ever added. */
#ifndef BENCH_FIELDS_H
#define BENCH_FIELDS_H

#include "report.h"

enum { FORMAT_VERSION = 1, MAX_RECORD_FIELDS = 32 };

typedef struct {
    const char *name;
    enum { TEXT, WHOLE, REAL, FLAG } kind;
    const char *text;
    double number; /* not finite: there is no value */
} field;

/* The first field with no name ends it. */
typedef struct {
    field fields[MAX_RECORD_FIELDS];
} field_list;

field_list run_fields(const report *run);
field_list row_fields(const report *run, const size_results *size, size_t member);
/* A row's too. In CSV they follow the run's, since columns are added only at the end. */
field_list later_row_fields(const report *run, const size_results *size, size_t member);
field_list summary_fields(const report *run, size_t member);

#endif
