/* Writes what --tune has found as a tuning file. */
#ifndef BENCH_RULE_FILE_H
#define BENCH_RULE_FILE_H

#include "candidates.h"
#include "command_line/options.h"
#include "support/machine.h"

typedef struct {
    bool measured;
    candidate best;
} finding;

typedef struct {
    const char *name; /* in the file */
    collective_kind kind;
    finding at[MAX_SIZES]; /* for each of the options' sizes */
} family;

/* These are local. The first leaves what the file holds alone. */
bool can_write_rules(const options *chosen);
bool write_rules(const options *chosen, const machine *here, int nodes, const family *families,
                 size_t count);

#endif
