/* Inputs repeat after PERIOD elements. So the expected result costs the same at every size, even
 * with thousands of ranks, and a prime period shares no factor with any chunk's length. */
#include "data.h"
#include "entries.h"
#include "support/failure.h"
#include "support/util.h"
#include "terms.h"
#include "workloads/functions.h"

#include <math.h>
#include <stdlib.h>

enum { PERIOD = 4099, POISON = 0xa5 };

/* One period of each. */
typedef struct {
    const operation *op;
    char *mine, *other, *expected, *seen;
} pattern;

static pattern whole, fields[MAX_FIELDS];

static void generate(const operation *op, char *elements, int rank)
{
    for (size_t i = 0; i < PERIOD; i++)
        op->generate(elements + i * op->size, scramble((uint64_t)rank * PERIOD + i), rank);
}

static bool open_pattern(pattern *self, const operation *op, span ranks)
{
    size_t bytes = PERIOD * op->size;
    char *block = calloc(4, bytes);
    if (!block)
        return fail("out of memory");
    *self = (pattern){op, block, block + bytes, block + 2 * bytes, block + 3 * bytes};

    int first = (int)ranks.first, last = first + (int)ranks.count - 1;
    redop_fn *combine = find_untuned_function(op->name)->closure;
    generate(op, self->expected, last);
    for (int rank = last - 1; rank >= first; rank--) {
        generate(op, self->mine, rank);
        combine(self->mine, self->expected, PERIOD, op->basic, NULL);
    }
    generate(op, self->mine, world_rank);
    generate(op, self->other, last);
    return true;
}

bool open_data(const options *chosen)
{
    const operation *op = chosen->operation;
    span ranks = contributors(&chosen->collective);
    for (int i = 0; i < MAX_FIELDS && op->field_ops[i]; i++)
        if (!open_pattern(&fields[i], find_operation(op->field_ops[i], op->type), ranks))
            return false;
    return !is_elementwise(op) || open_pattern(&whole, op, ranks);
}

void close_data(void)
{
    free(whole.mine);
    for (int i = 0; i < MAX_FIELDS; i++)
        free(fields[i].mine);
    whole = (pattern){0};
    memset(fields, 0, sizeof fields);
}

static bool copies(const contender *self)
{
    return self->variant->outcome == COPIED || self->variant->outcome == COPIED_AND_A_HALF;
}

static bool in_place(const contender *self)
{
    bool only_sends = self->call.kind == REDUCE && world_rank != self->call.root;
    return self->chosen->in_place && !only_sends && !copies(self);
}

static bool reads_recv(const contender *self)
{
    return self->call.kind == REDUCE_LOCAL && !copies(self);
}

size_t buffer_count(const contender *self, size_t count)
{
    count = input_count(&self->call, count);
    return self->variant->outcome == COPIED_AND_A_HALF ? count + count / 2 : count;
}

const void *send_argument(const contender *self, operands at)
{
    return in_place(self) ? MPI_IN_PLACE : at.send;
}

/* The arrays that a contender's buffer is made of. */
static size_t arrays_of(const contender *self, const pattern **first)
{
    bool by_field = self->variant->outcome == REDUCED_BY_FIELD;
    *first = by_field ? fields : &whole;
    return by_field ? MAX_FIELDS : 1;
}

static void repeat(const memory_kind *memory, char *to, const char *period, size_t size,
                   size_t count, size_t shift)
{
    for (size_t done = 0, now; done < count; done += now) {
        size_t phase = (shift + done) % PERIOD;
        now = smaller(count - done, PERIOD - phase);
        memory->write(to + done * size, period + phase * size, now * size);
    }
}

void write_inputs(const contender *self, operands at, size_t count, size_t shift)
{
    if (self->chosen->operation->binades) {
        write_terms(self->chosen->operation, (double *)at.send, count, shift);
        return;
    }
    if (self->chosen->operation->sorted) {
        write_entries(self->chosen->operation, at.send, count, shift);
        return;
    }
    const memory_kind *memory = self->variant->memory;
    count = buffer_count(self, count);
    const pattern *array;
    for (size_t i = 0, arrays = arrays_of(self, &array); i < arrays; i++, array++) {
        size_t size = array->op->size, offset = i * count * size;
        repeat(memory, (in_place(self) ? at.recv : at.send) + offset, array->mine, size, count,
               shift);
        if (reads_recv(self))
            repeat(memory, at.recv + offset, array->other, size, count, shift);
    }
}

void write_everywhere(const contender *self, operands at, size_t elements)
{
    if (!is_elementwise(self->chosen->operation)) {
        write_inputs(self, at, elements, 0);
        return;
    }
    const memory_kind *memory = self->variant->memory;
    repeat(memory, at.send, whole.mine, whole.op->size, elements, 0);
    repeat(memory, at.recv, whole.other, whole.op->size, elements, 0);
}

typedef struct {
    char text[2 * 32 + 1];
} hex_text;

static hex_text in_hex(const char *element, size_t size)
{
    hex_text hex = {""};
    for (size_t i = 0; i < size && 2 * i + 1 < sizeof hex.text; i++)
        snprintf(hex.text + 2 * i, 3, "%02x", (unsigned char)element[i]);
    return hex;
}

/* The first index at which a buffer departs from a period, or count. That element is left at the
 * start of array->seen. */
static size_t first_difference(const memory_kind *memory, const pattern *array, const char *buffer,
                               const char *period, size_t count, size_t shift)
{
    size_t size = array->op->size, meaningful = size - array->op->padding;
    for (size_t done = 0, now; done < count; done += now) {
        size_t phase = (shift + done) % PERIOD;
        now = smaller(count - done, PERIOD - phase);
        memory->read(array->seen, buffer + done * size, now * size);
        if (memcmp(array->seen, period + phase * size, now * size) == 0)
            continue;
        for (size_t i = 0; i < now; i++)
            if (memcmp(array->seen + i * size, period + (phase + i) * size, meaningful) != 0) {
                memmove(array->seen, array->seen + i * size, size);
                return done + i;
            }
    }
    return count;
}

static void check_array(const contender *self, const pattern *array, operands at, size_t count,
                        size_t shift)
{
    const options *chosen = self->chosen;
    const memory_kind *memory = self->variant->memory;
    size_t size = array->op->size, inputs = buffer_count(self, count);
    size_text run_size = describe_size(count * chosen->operation->size);
    if (!in_place(self)) {
        size_t index = first_difference(memory, array, at.send, array->mine, inputs, shift);
        if (index < inputs)
            fail("%s wrote to its send buffer at size %s, rank %d, index %zu", self->name,
                 run_size.text, world_rank, index);
    }
    span result = copies(self) ? (span){0, inputs} : result_span(&self->call, count, world_rank);
    count = result.count;
    shift += result.first;
    const char *expected = copies(self) ? array->mine : array->expected;
    size_t index = first_difference(memory, array, at.recv, expected, count, shift);
    if (index < count)
        fail("wrong result from %s at size %s, rank %d, index %zu: its bytes are %s, not %s",
             self->name, run_size.text, world_rank, index, in_hex(array->seen, size).text,
             in_hex(expected + (shift + index) % PERIOD * size, size).text);
}

static void poison(const contender *self, char *recv, size_t elements)
{
    if (!is_elementwise(self->chosen->operation)) {
        *(double *)recv = NAN;
        return;
    }
    memset(whole.seen, POISON, PERIOD * whole.op->size);
    repeat(self->variant->memory, recv, whole.seen, whole.op->size, elements, 0);
}

void check_call(contender *self, operands at, size_t count)
{
    /* New inputs each time, so that what an earlier call left in some staging buffer is wrong. */
    static size_t shift;
    shift++;
    size_t inputs = buffer_count(self, count);
    poison(self, at.recv, inputs);
    write_inputs(self, at, count, shift);
    start_call(self, send_argument(self, at), at.recv, (int)count);
    finish_call(self, at.recv, (int)count);
    if (self->chosen->operation->binades) {
        check_total(self, (double *)at.send, count, shift, *(double *)at.recv);
        return;
    }
    if (self->chosen->operation->sorted) {
        check_entries(self, count, shift);
        return;
    }
    const pattern *array;
    for (size_t i = 0, arrays = arrays_of(self, &array); i < arrays; i++, array++) {
        size_t offset = i * inputs * array->op->size;
        check_array(self, array, (operands){at.send + offset, at.recv + offset}, count, shift);
    }
}
