/* redop_check: tries an op on samples. It reads the op's insides, to run it on the CPU and on its
 * device without moving it. */
#include "check/guarded.h"
#include "check/merge_check.h"
#include "check/report.h"
#include "coll/arguments.h"
#include "devices/cpu/cpu.h"
#include "devices/mirror.h"

#include <math.h>
#include <redop/check.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST_RUN = 4099, /* past the usual sizes of a fixed scratch array, and a prime */
    SHORTEST_RUN = 3,
    RUN_BYTES = 1 << 18,
    TRIALS = 4096, /* pairs, and triples; at least one for each sample */
    TRIAL_BYTES = 1 << 22,
    NEAR_BYTES = 512, /* of the guards, looked at after every call */
    SCRATCH_SLOTS = 3,
    STRAY_WRITES = REDOP_FAULT_WRITES_OUTSIDE | REDOP_FAULT_WRITES_IN
};

typedef struct checker {
    const redop_op *op;
    redop_op on_cpu;
    redop_check_options options;
    rdp_element_type element;
    char *samples; /* a slot each */
    size_t count;
    size_t capacity; /* the longest run */
    rdp_guarded in, inout;
    char *alone, *together; /* a run's results, from one call each and from one call in all */
    char *scratch;
    char *memory;
    rdp_report report;
} checker;

static char *slot_at(const checker *c, char *slots, size_t index)
{
    return slots + index * c->element.extent;
}

static size_t clamp(size_t value, size_t least, size_t most)
{
    return value < least ? least : value > most ? most : value;
}

struct slot_view {
    const rdp_element_type *element;
    size_t position;
};

static void print_slot(const void *slot, const void *context, FILE *to)
{
    const struct slot_view *view = context;
    rdp_element_print(view->element, slot, view->position, to);
}

/* In text, @ stands for a slot. A long element is shown around its value at position. */
static void report(checker *c, unsigned fault, size_t position, const char *text, ...)
{
    struct slot_view view = {&c->element, position};
    va_list arguments;
    va_start(arguments, text);
    rdp_report_add(&c->report, fault, print_slot, &view, text, arguments);
    va_end(arguments);
}

/* ---- Comparing ---- */

static bool close_by_user(const checker *c, const char *a, const char *b)
{
    return c->options.close(rdp_displace(a, -c->element.lower_bound),
                            rdp_displace(b, -c->element.lower_bound), c->options.data);
}

/* For one sum done twice. Only the user can tell an opaque element's data from its padding. */
static bool same(const checker *c, const char *a, const char *b, size_t *position)
{
    return rdp_element_same(&c->element, (const char *[]){a, b}, 2, 0, position) ||
           (c->options.close && rdp_element_is_opaque(&c->element) && close_by_user(c, a, b));
}

/* For sums that may round differently. slots has the two results, then their operands. */
static bool close_enough(const checker *c, const char *const *slots, int count, size_t *position)
{
    double tolerance = c->options.close ? 0 : c->options.tolerance;
    return rdp_element_same(&c->element, slots, count, tolerance, position) ||
           (c->options.close && close_by_user(c, slots[0], slots[1]));
}

/* ---- Choosing inputs ---- */

static size_t trial_limit(const checker *c)
{
    size_t affordable = clamp(TRIAL_BYTES / c->element.extent, 8, TRIALS);
    return affordable > c->count ? affordable : c->count;
}

/* How many tuples of 2 or 3 samples there are; 0 if too many to try them all. */
static size_t tuple_count(const checker *c, int arity)
{
    size_t tuples = 1;
    for (int i = 0; i < arity; i++)
        tuples = tuples > trial_limit(c) / c->count ? 0 : tuples * c->count;
    return tuples;
}

static size_t trial_count(const checker *c, int arity)
{
    return tuple_count(c, arity) ? tuple_count(c, arity) : trial_limit(c);
}

/* A trial's operands: every tuple in turn, or else every sample in turn with random partners. */
static void choose(const checker *c, size_t trial, int arity, const char **operands)
{
    bool all = tuple_count(c, arity) > 0;
    uint64_t rest = trial;
    for (int i = 0; i < arity; i++) {
        operands[i] = slot_at(c, c->samples, rest % c->count);
        rest = all ? rest / c->count : rdp_scramble(rest);
    }
}

/* ---- Calling the op ---- */

/* Guards hold samples, so that an op that runs past its count finds something to combine. */
static void fill_with_samples(const checker *c)
{
    for (ptrdiff_t i = c->in.start; i < c->in.end; i++) {
        uint64_t bits = rdp_scramble((uint64_t)i);
        rdp_guarded_set(&c->in, i, slot_at(c, c->samples, bits % c->count));
        rdp_guarded_set(&c->inout, i, slot_at(c, c->samples, rdp_scramble(bits) % c->count));
    }
}

/* Noise shows a stray write of what every sample has there, such as a zero. */
static void fill_with_noise(const checker *c)
{
    uint64_t bits = 0;
    for (ptrdiff_t i = c->in.start; i < c->in.end; i++) {
        for (int side = 0; side < 2; side++) {
            for (size_t j = 0; j < c->element.extent; j++) {
                bits = j % 8 ? bits >> 8
                             : rdp_scramble((uint64_t)(2 * i + side) * c->element.extent + j);
                c->scratch[j] = (char)bits;
            }
            rdp_guarded_set(side ? &c->inout : &c->in, i, c->scratch);
        }
    }
}

static void load_trials(const checker *c, size_t first_trial, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        const char *pair[2];
        choose(c, first_trial + i, 2, pair);
        rdp_guarded_set(&c->in, (ptrdiff_t)i, pair[0]);
        rdp_guarded_set(&c->inout, (ptrdiff_t)i, pair[1]);
    }
}

/* Combines slots [first, end) into results, puts both buffers back as they were, and reports writes
 * to other slots: to any of them if thorough, else to the nearest. Once the op is known to stray,
 * only the operands are kept in repair. */
static int call(checker *c, const redop_op *op, ptrdiff_t first, ptrdiff_t end, bool thorough,
                char *results)
{
    const char *in = rdp_guarded_slot(&c->in, first), *inout = rdp_guarded_slot(&c->inout, first);
    ptrdiff_t count = end - first, changed;
    bool strays = c->report.faults & REDOP_FAULT_WRITES_OUTSIDE;
    if (strays) {
        rdp_guarded_restore(&c->in, first, end, &changed);
        rdp_guarded_restore(&c->inout, first, end, &changed);
    }
    /* An op that might stray must do so among the guards, and not in redop's copies. */
    bool on_slots = op == &c->on_cpu && op->kernel && !rdp_kernel_by_value(op->kernel);
    int status = (on_slots ? rdp_apply_whole : rdp_op_apply)(
        op, rdp_displace(in, -c->element.lower_bound), rdp_displace(inout, -c->element.lower_bound),
        (size_t)count, c->element.type);
    memcpy(results, inout, (size_t)count * c->element.extent);
    rdp_guarded_restore(&c->inout, first, end, &changed);

    if (rdp_guarded_restore(&c->in, first, end, &changed))
        report(c, REDOP_FAULT_WRITES_IN, 0,
               "It writes to `in`: with a count of #, it changed in[#], which was @ with inout @.",
               count, changed - first, rdp_guarded_slot(&c->in, changed),
               rdp_guarded_slot(&c->inout, changed));

    ptrdiff_t reach = thorough ? c->in.end : NEAR_BYTES / (ptrdiff_t)c->element.extent + 1;
    for (int side = 0; side < 2 && !strays; side++) {
        const rdp_guarded *buffer = side ? &c->in : &c->inout;
        if (rdp_guarded_restore(buffer, first - reach, end + reach, &changed))
            report(c, REDOP_FAULT_WRITES_OUTSIDE, 0,
                   "It writes outside its buffer: with a count of #, it changed $[#]. in[0] was @ "
                   "and inout[0] was @.",
                   count, side ? "in" : "inout", changed - first, in, inout);
    }
    return status;
}

static int combine(checker *c, const char *left, const char *right, char *result)
{
    rdp_guarded_set(&c->in, 0, left);
    rdp_guarded_set(&c->inout, 0, right);
    return call(c, &c->on_cpu, 0, 1, false, result);
}

/* ---- The checks ---- */

/* Runs slots [first, end) in one call, and compares with what each gave alone on the CPU. */
static int compare_run(checker *c, const redop_op *op, ptrdiff_t first, ptrdiff_t end)
{
    int status = call(c, op, first, end, true, c->together);
    for (ptrdiff_t i = first; i < end && !status; i++) {
        const char *got = slot_at(c, c->together, (size_t)(i - first));
        const char *alone = slot_at(c, c->alone, (size_t)i);
        const char *in = rdp_guarded_slot(&c->in, i), *inout = rdp_guarded_slot(&c->inout, i);
        size_t position;
        if (same(c, got, alone, &position))
            continue;
        if (op == &c->on_cpu)
            report(
                c, REDOP_FAULT_SPLIT, position,
                "The result changes when the buffer is split: in = @ and inout = @ give @ alone, "
                "but @ as element # of #.",
                in, inout, alone, got, i - first, end - first);
        else
            report(
                c, REDOP_FAULT_DEVICE, position,
                "Its device disagrees with the CPU: in = @ and inout = @ give @ on the CPU, but @ "
                "on $ device #.",
                in, inout, alone, got, op->binding->backend->name, (ptrdiff_t)op->binding->index);
        break;
    }
    return status;
}

/* Short runs come first, to give the smallest example. Each length straddles a power of two, where
 * a vector loop hands over to its tail, and each is also tried off alignment. */
static int compare_many_lengths(checker *c, ptrdiff_t longest)
{
    int status = REDOP_SUCCESS;
    for (ptrdiff_t power = 1; power < longest; power *= 2)
        for (ptrdiff_t length = power > 1 ? power - 1 : 1; length <= power + 1; length++)
            for (ptrdiff_t first = 0; first < 2 && first + length <= longest && !status; first++)
                status = compare_run(c, &c->on_cpu, first, first + length);
    return status;
}

static int check_runs(checker *c)
{
    bool on_device = c->op->binding && c->op->binding->combines;
    ptrdiff_t length = (ptrdiff_t)c->capacity;
    int status = REDOP_SUCCESS;
    for (size_t done = 0; done < trial_count(c, 2) && !status; done += c->capacity) {
        load_trials(c, done, c->capacity);
        for (ptrdiff_t i = 0; i < length && !status; i++)
            status = call(c, &c->on_cpu, i, i + 1, i == 0, slot_at(c, c->alone, (size_t)i));
        if (!status && done == 0)
            status = compare_many_lengths(c, length);
        if (!status)
            status = compare_run(c, &c->on_cpu, 0, length);
        /* There are no guards on the device. */
        if (!status && on_device && !(c->report.faults & REDOP_FAULT_WRITES_OUTSIDE))
            status = compare_run(c, c->op, 0, length);
    }
    return status;
}

static int check_commutes(checker *c)
{
    char *ab = c->scratch, *ba = slot_at(c, c->scratch, 1);
    int status = REDOP_SUCCESS;
    for (size_t trial = 0; trial < trial_count(c, 2) && !status; trial++) {
        const char *slots[] = {ab, ba, NULL, NULL}, **operands = slots + 2;
        choose(c, trial, 2, operands);
        status = combine(c, operands[0], operands[1], ab);
        if (!status)
            status = combine(c, operands[1], operands[0], ba);
        size_t position;
        if (!status && !close_enough(c, slots, 4, &position)) {
            report(
                c, REDOP_FAULT_NOT_COMMUTATIVE, position,
                "It claims REDOP_COMMUTES, but with a = @ and b = @, a op b is @ and b op a is @.",
                operands[0], operands[1], ab, ba);
            break;
        }
    }
    return status;
}

static int check_associates(checker *c)
{
    char *left = c->scratch, *right = slot_at(c, c->scratch, 1), *part = slot_at(c, c->scratch, 2);
    int status = REDOP_SUCCESS;
    for (size_t trial = 0; trial < trial_count(c, 3) && !status; trial++) {
        const char *slots[] = {left, right, NULL, NULL, NULL}, **operands = slots + 2;
        choose(c, trial, 3, operands);
        status = combine(c, operands[0], operands[1], part);
        if (!status)
            status = combine(c, part, operands[2], left);
        if (!status)
            status = combine(c, operands[1], operands[2], part);
        if (!status)
            status = combine(c, operands[0], part, right);
        size_t position;
        if (!status && !close_enough(c, slots, 5, &position)) {
            report(
                c, REDOP_FAULT_NOT_ASSOCIATIVE, position,
                "It is not associative: with a = @, b = @ and c = @, (a op b) op c is @ and a op "
                "(b op c) is @.",
                operands[0], operands[1], operands[2], left, right);
            break;
        }
    }
    return status;
}

static int check_against_noise(checker *c)
{
    fill_with_noise(c);
    int status = REDOP_SUCCESS;
    for (size_t length = 1; length <= SHORTEST_RUN && !status; length++) {
        load_trials(c, 0, length);
        status = call(c, &c->on_cpu, 0, (ptrdiff_t)length, true, c->together);
    }
    return status;
}

static int run_checks(checker *c)
{
    fill_with_samples(c);
    int status = check_runs(c);
    if (!status && c->op->commutes)
        status = check_commutes(c);
    if (!status)
        status = check_associates(c);
    /* An op that reads past its count could choke on noise, so this is left till last. */
    if (!status && !(c->report.faults & REDOP_FAULT_WRITES_OUTSIDE))
        status = check_against_noise(c);
    return status;
}

/* ---- Setting up ---- */

static int check_arguments(const void *samples, size_t count, const redop_check_options *options)
{
    if (!samples || count == 0)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: pass elements like those that the program reduces",
                        samples ? "count is 0" : "samples is NULL");
    if (!isfinite(options->tolerance) || options->tolerance < 0)
        return RDP_FAIL(REDOP_ERR_ARG, "tolerance is %g: pass 0, or a positive fraction",
                        options->tolerance);
    return REDOP_SUCCESS;
}

static int check_type(const checker *c, const void *samples)
{
    const rdp_element_type *element = &c->element;
    if (c->count > PTRDIFF_MAX / 2 / element->extent)
        return RDP_FAIL(REDOP_ERR_ARG, "count is %zu, more than memory holds", c->count);
    if (c->options.tolerance > 0 && !c->options.close && rdp_element_is_opaque(element))
        return RDP_FAIL(REDOP_ERR_ARG, "a tolerance means nothing for a datatype of plain bytes: "
                                       "pass one that names the fields, or give options.close");
    rdp_space space = RDP_SPACE_HOST;
    rdp_layout layout;
    int status = rdp_layout_of(element->type, &layout);
    if (!status && c->op->binding)
        status = rdp_locate(c->op->binding, samples, c->count, &layout, &space);
    if (!status && space != RDP_SPACE_HOST)
        return RDP_FAIL(REDOP_ERR_ARG, "the samples are in device memory: copy them to the host");
    return status;
}

static int prepare(checker *c, const void *samples)
{
    enum { ALIGNMENT = 4096 };
    const rdp_element_type *element = &c->element;
    c->capacity = clamp(RUN_BYTES / element->extent, SHORTEST_RUN, LONGEST_RUN);
    c->memory =
        calloc((c->count + 2 * c->capacity + SCRATCH_SLOTS) * element->extent + ALIGNMENT, 1);
    if (!c->memory)
        return RDP_FAIL(REDOP_ERR_NO_MEMORY, "no memory to copy %zu samples", c->count);
    c->samples = c->memory + ((uintptr_t)element->lower_bound - (uintptr_t)c->memory) % ALIGNMENT;
    c->alone = slot_at(c, c->samples, c->count);
    c->together = slot_at(c, c->alone, c->capacity);
    c->scratch = slot_at(c, c->together, c->capacity);
    const char *data = rdp_displace(samples, element->lower_bound + (ptrdiff_t)element->first);
    for (size_t i = 0; i < c->count; i++)
        memcpy(slot_at(c, c->samples, i) + element->first, data + i * element->extent,
               element->end - element->first);
    int status = rdp_guarded_open(&c->in, element, c->capacity);
    return status ? status : rdp_guarded_open(&c->inout, element, c->capacity);
}

int redop_check(const redop_op *op, const void *samples, size_t count, MPI_Datatype type,
                const redop_check_options *options, unsigned *faults)
{
    int status = rdp_op_check(__func__, op);
    if (status)
        return status;
    if (op->merge)
        return rdp_check_merge(op, samples, count, type, options, faults);
    /* Field by field: another thread's redop_create or redop_free may write the op's links. */
    checker c = {.op = op,
                 .on_cpu = {.device = op->kernel ? &rdp_cpu : NULL,
                            .kernel = op->kernel,
                            .fn = op->fn,
                            .data = op->data,
                            .wraps = op->wraps,
                            .mpi_op = op->mpi_op,
                            .type = op->type},
                 .options = options ? *options : (redop_check_options){0},
                 .count = count};
    /* MPI would abort on a built-in op that it does not define on the datatype. */
    rdp_element element = {.map = NULL};
    status = op->wraps ? rdp_element_of(__func__, op, type, &element) : REDOP_SUCCESS;
    rdp_element_release(&element);
    if (status)
        return status;
    status = check_arguments(samples, count, &c.options);
    if (!status)
        status = rdp_element_open(&c.element, type);
    if (!status)
        status = check_type(&c, samples);
    if (!status)
        status = prepare(&c, samples);
    if (!status)
        status = run_checks(&c);
    bool padding_counts = !status && rdp_element_is_opaque(&c.element) && !c.options.close;
    rdp_guarded_close(&c.inout);
    rdp_guarded_close(&c.in);
    free(c.memory);
    rdp_element_close(&c.element);

    return rdp_report_close(
        &c.report, status, faults,
        padding_counts && c.report.faults & ~STRAY_WRITES
            ? "\nThe datatype is plain bytes, so padding was compared too: pass "
              "one that names the fields, or give options.close."
            : "");
}
