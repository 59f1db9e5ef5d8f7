/* The inputs, and the check of a result against them. */
#ifndef BENCH_DATA_H
#define BENCH_DATA_H

#include "variants/contender.h"

/* Where one call's operands lie. */
typedef struct {
    char *send, *recv;
} operands;

bool open_data(const options *chosen);
void close_data(void);

/* Elements that each of a contender's two buffers must hold, for a call's count. */
size_t buffer_count(const contender *self, size_t count);

/* The send argument of a call. */
const void *send_argument(const contender *self, operands at);

/* Writes this rank's inputs for a call. They differ from one shift to the next. */
void write_inputs(const contender *self, operands at, size_t count, size_t shift);

/* Writes plausible inputs all over both buffers, each of this many elements. */
void write_everywhere(const contender *self, operands at, size_t elements);

/* Collective. Makes one call on new inputs, and fails if this rank's result is wrong. */
void check_call(contender *self, operands at, size_t count);

#endif
