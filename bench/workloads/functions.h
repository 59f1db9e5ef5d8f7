/* Each op as a user would write it by hand. functions.c is compiled twice, to make two tables. */
#ifndef BENCH_FUNCTIONS_H
#define BENCH_FUNCTIONS_H

#include <redop.h>

typedef struct {
    const char *name;
    MPI_User_function *plain;
    redop_fn *closure;
} user_function;

/* At -O3, for each instruction set. */
const user_function *find_tuned_function(const char *name);

/* At -O2, and nothing more. */
const user_function *find_untuned_function(const char *name);

#endif
