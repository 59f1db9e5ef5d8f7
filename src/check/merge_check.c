#include "check/merge_check.h"
#include "check/report.h"
#include "core/keys.h"

#include <inttypes.h>

enum { GUARD_BYTES = 4096, SHOWN_BYTES = 24, SHOWN_KEYS = 6 };
enum { TRIALS = 1024, FEWEST_TRIALS = 8, TRIAL_BYTES = 1 << 24 };

typedef struct checker {
    const redop_op *op;
    redop_check_options options;
    const redop_sample *samples;
    size_t count;           /* one more is the empty value */
    redop_output memory[3]; /* for the guarded copies of two operands, and of the output */
    rdp_report report;
    int status;
} checker;

static void print_value(const void *shown, const void *context, FILE *to)
{
    const rdp_bytes *value = shown;
    const rdp_keys *keys = context;
    size_t stride = keys->entry_size ? keys->entry_size : 1, offset = 0;
    size_t most = stride * (keys->entry_size ? SHOWN_KEYS : SHOWN_BYTES);
    fprintf(to, "{%zu bytes%s", value->size, !value->size ? "" : stride > 1 ? ", keys" : ": ");
    for (; offset < value->size && offset < most; offset += stride) {
        uint64_t key = stride > 1 ? rdp_key_at(keys, value->bytes + offset) ^ keys->bias : 0;
        if (stride == 1)
            fprintf(to, "%02x", (unsigned char)value->bytes[offset]);
        else if (keys->bias)
            fprintf(to, " %" PRId64, (int64_t)key);
        else
            fprintf(to, " %" PRIu64, key);
    }
    fputs(offset < value->size ? "...}" : "}", to);
}

/* In text, @ stands for the address of an rdp_bytes. */
static void report(checker *c, unsigned fault, const char *text, ...)
{
    va_list arguments;
    va_start(arguments, text);
    if (!c->status)
        rdp_report_add(&c->report, fault, print_value, &c->op->keys, text, arguments);
    va_end(arguments);
}

static bool same(rdp_bytes a, rdp_bytes b)
{
    return a.size == b.size && (a.size == 0 || memcmp(a.bytes, b.bytes, a.size) == 0);
}

static bool close_enough(const checker *c, rdp_bytes a, rdp_bytes b)
{
    if (same(a, b) || c->status)
        return true;
    /* Bytes that were never set would differ, whatever else is right. */
    return c->options.close ? c->options.close(&(redop_sample){a.bytes, a.size},
                                               &(redop_sample){b.bytes, b.size}, c->options.data)
                            : (c->report.faults & REDOP_FAULT_UNSET_BYTES) != 0;
}

static char *extend(checker *c, redop_output *out, size_t bytes)
{
    char *room = c->status ? NULL : rdp_output_extend(out, bytes);
    if (!room && !c->status)
        c->status = REDOP_ERR_NO_MEMORY;
    return room;
}

static void append(checker *c, redop_output *out, rdp_bytes value)
{
    char *room = extend(c, out, value.size);
    if (room && value.size)
        memcpy(room, value.bytes, value.size);
}

/* `bytes` between two guards, and all of it filled. */
static char *guarded(checker *c, int index, size_t bytes, char fill)
{
    c->memory[index].size = 0;
    char *start = extend(c, &c->memory[index], bytes + 2 * (size_t)GUARD_BYTES);
    return start ? (char *)memset(start, fill, c->memory[index].size) + GUARD_BYTES : NULL;
}

static bool guards_hold(const char *start, size_t bytes, char fill)
{
    for (size_t i = 0; i < GUARD_BYTES; i++)
        if (start[-1 - (ptrdiff_t)i] != fill || start[bytes + i] != fill)
            return false;
    return true;
}

/* Appends one merge's result to `to`. An output that outgrows its room has no guards, so it is made
 * again in more. */
static void merge_guarded(checker *c, rdp_bytes a, rdp_bytes b, char fill, redop_output *to)
{
    for (size_t room = 2 * (a.size + b.size) + GUARD_BYTES; !c->status;) {
        char *left = guarded(c, 0, a.size, fill), *right = guarded(c, 1, b.size, fill);
        redop_output out = {.bytes = guarded(c, 2, room, fill), .capacity = room, .is_lent = true};
        if (!left || !right || !out.bytes)
            return;
        rdp_bytes copies[] = {{memcpy(left, a.size ? a.bytes : "", a.size), a.size},
                              {memcpy(right, b.size ? b.bytes : "", b.size), b.size}};
        c->status = rdp_op_merge(c->op, copies[0], copies[1], &out);
        if (!same(a, copies[0]) || !same(b, copies[1]))
            report(c, REDOP_FAULT_WRITES_IN, "It writes to an operand: left was @ and right @.", &a,
                   &b);
        bool fitted = out.is_lent;
        if (!guards_hold(left, a.size, fill) || !guards_hold(right, b.size, fill) ||
            (fitted && !guards_hold(out.bytes, out.peak, fill)))
            report(c, REDOP_FAULT_WRITES_OUTSIDE,
                   "It writes outside its buffers, with an output of # bytes: left was @ and right "
                   "@.",
                   (ptrdiff_t)out.peak, &a, &b);
        if (fitted)
            append(c, to, rdp_output_bytes(&out));
        room = 2 * out.peak;
        rdp_output_free(&out);
        if (fitted)
            return;
    }
}

static rdp_bytes merge(checker *c, rdp_bytes a, rdp_bytes b, redop_output *to)
{
    to->size = 0;
    merge_guarded(c, a, b, 0x5a, to);
    return rdp_output_bytes(to);
}

/* A merge that draws random numbers differs from itself with the same fill too, and that is allowed
 * unless it claims to be pure. */
static void check_repeats(checker *c, rdp_bytes a, rdp_bytes b, rdp_bytes ab, redop_output *spare)
{
    rdp_bytes again = merge(c, a, b, spare);
    if (!same(ab, again)) {
        if (c->op->is_pure)
            report(c, REDOP_FAULT_UNSET_BYTES,
                   "It claims REDOP_PURE, but @ op @ gave @ and then @.", &a, &b, &ab, &again);
        return;
    }
    spare->size = 0;
    merge_guarded(c, a, b, ~0x5a, spare);
    again = rdp_output_bytes(spare);
    if (!same(ab, again))
        report(
            c, REDOP_FAULT_UNSET_BYTES,
            "It leaves output bytes unset, or reads past an operand: @ op @ gave @, and in other "
            "memory @.",
            &a, &b, &ab, &again);
}

static void check_keys(checker *c, rdp_bytes a, rdp_bytes b, rdp_bytes ab, uint64_t draw,
                       redop_output *spare)
{
    const rdp_keys *keys = &c->op->keys;
    if (!c->status && rdp_keys_check("", keys, ab.bytes, 0, ab.size))
        report(c, REDOP_FAULT_NOT_SORTED, "Its keys do not ascend: @ op @ is @.", &a, &b, &ab);
    if (a.size == 0)
        return;
    uint64_t key =
        rdp_key_at(keys, a.bytes + draw % (a.size / keys->entry_size) * keys->entry_size);
    size_t i = rdp_bytes_below(keys, a, key), j = rdp_bytes_below(keys, b, key);
    merge(c, (rdp_bytes){a.bytes, i}, (rdp_bytes){b.bytes, j}, spare);
    merge_guarded(c, (rdp_bytes){a.bytes + i, a.size - i}, (rdp_bytes){b.bytes + j, b.size - j},
                  0x5a, spare);
    rdp_bytes joined = rdp_output_bytes(spare);
    if (!close_enough(c, ab, joined))
        report(c, REDOP_FAULT_SPLIT,
               "The result changes when the keys are cut into ranges: @ op @ is @ whole, but @ in "
               "two parts.",
               &a, &b, &ab, &joined);
}

static void try_triple(checker *c, const rdp_bytes *operands, uint64_t draw)
{
    redop_output results[3] = {{0}};
    rdp_bytes a = operands[0], b = operands[1], last = operands[2];
    rdp_bytes ab = merge(c, a, b, &results[0]);
    check_repeats(c, a, b, ab, &results[1]);
    if (c->op->keys.entry_size)
        check_keys(c, a, b, ab, draw, &results[1]);
    rdp_bytes ba = c->op->commutes ? merge(c, b, a, &results[1]) : ab;
    if (!close_enough(c, ab, ba))
        report(c, REDOP_FAULT_NOT_COMMUTATIVE,
               "It claims REDOP_COMMUTES, but with a = @ and b = @, a op b is @ and b op a is @.",
               &a, &b, &ab, &ba);
    rdp_bytes left = merge(c, ab, last, &results[1]);
    rdp_bytes right = merge(c, a, merge(c, b, last, &results[0]), &results[2]);
    if (!close_enough(c, left, right))
        report(c, REDOP_FAULT_NOT_ASSOCIATIVE,
               "It is not associative: with a = @, b = @ and c = @, (a op b) op c is @ and a op (b "
               "op c) is @.",
               &a, &b, &last, &left, &right);
    for (int i = 0; i < 3; i++)
        rdp_output_free(&results[i]);
}

/* Every triple in turn, or else every value in turn with random partners. */
static void run_trials(checker *c, size_t mean_bytes)
{
    size_t values = c->count + 1, trials = TRIAL_BYTES / (mean_bytes + 1);
    trials = trials < FEWEST_TRIALS ? FEWEST_TRIALS : trials > TRIALS ? TRIALS : trials;
    bool all = values <= TRIALS && values * values * values <= trials;
    trials = all ? values * values * values : trials > values ? trials : values;
    for (size_t trial = 0; trial < trials && !c->status; trial++) {
        rdp_bytes operands[3];
        uint64_t rest = trial;
        for (int i = 0; i < 3; i++, rest = all ? rest / values : rdp_scramble(rest)) {
            const redop_sample *sample =
                rest % values < c->count ? &c->samples[rest % values] : NULL;
            operands[i] = sample && sample->size ? (rdp_bytes){sample->bytes, sample->size}
                                                 : (rdp_bytes){"", 0};
        }
        try_triple(c, operands, rdp_scramble(trial));
    }
}

static int check_arguments(const checker *c, MPI_Datatype type, size_t *total)
{
    if (type != MPI_DATATYPE_NULL)
        return RDP_FAIL(REDOP_ERR_TYPE, "for a merge op, pass an array of redop_sample and "
                                        "MPI_DATATYPE_NULL");
    if (!c->samples || c->count == 0)
        return RDP_FAIL(REDOP_ERR_ARG, "%s: pass values like those that the program merges",
                        c->samples ? "count is 0" : "samples is NULL");
    if (c->options.tolerance != 0 && !c->options.close)
        return RDP_FAIL(REDOP_ERR_ARG, "a tolerance means nothing for a merge op's bytes: give "
                                       "options.close");
    for (size_t i = 0; i < c->count; i++) {
        redop_sample sample = c->samples[i];
        char name[32];
        snprintf(name, sizeof name, "sample %zu", i);
        if (sample.size > PTRDIFF_MAX / 16 || (sample.size && !sample.bytes))
            return RDP_FAIL(REDOP_ERR_ARG, "%s is %zu bytes at %p", name, sample.size,
                            sample.bytes);
        if (c->op->keys.entry_size &&
            rdp_keys_check(name, &c->op->keys, sample.bytes, 0, sample.size))
            return REDOP_ERR_ARG;
        *total += sample.size;
    }
    return REDOP_SUCCESS;
}

int rdp_check_merge(const redop_op *op, const redop_sample *samples, size_t count,
                    MPI_Datatype type, const redop_check_options *options, unsigned *faults)
{
    checker c = {.op = op,
                 .options = options ? *options : (redop_check_options){0},
                 .samples = samples,
                 .count = count};
    size_t total = 0;
    c.status = check_arguments(&c, type, &total);
    if (!c.status)
        run_trials(&c, total / count);
    for (int i = 0; i < 3; i++)
        rdp_output_free(&c.memory[i]);
    return rdp_report_close(&c.report, c.status, faults, "");
}
