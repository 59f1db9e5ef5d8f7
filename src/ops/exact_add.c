/* Three ways to add, each exact. A block of terms that spans few enough binades is split into
 * fixed-point digits by vector additions. Any other goes to a table of integer sums by exponent.
 * A few terms go straight into the total. */
#include "ops/exact_add.h"

#include <fenv.h>
#include <float.h>
#include <redop.h>
#include <string.h>

enum {
    STEP = RUNS * LANES,
    LONGEST_PAUSE = 64,

    /* Below these counts, setting up costs more than it saves. */
    WORTH_SPLITTING = 96,
    WORTH_A_TABLE = 2048
};

/* The split needs each addition rounded to a double, as it is written. */
#if FLT_EVAL_METHOD == 0 && !defined(__FAST_MATH__) && !defined(__ASSOCIATIVE_MATH__)
enum { CAN_SPLIT = 1 };
#else
enum { CAN_SPLIT = 0 };
#endif

typedef struct splitter {
    const rdp_exact_terms *kind;
    rdp_exact_split_fn *split;
    rdp_exact_grid last; /* the grid that held the block before */
    unsigned pause;      /* blocks to pass over after the next failure */
    unsigned waiting;
} splitter;

static bool split_on(splitter *self, rdp_exact_total *total, rdp_exact_block terms,
                     rdp_exact_grid on)
{
    self->last = on;
    return on.digits && self->split(total, terms, on);
}

/* Guesses the grid, from the block before or a sample, and looks at every term only if that fails.
 * Terms that do not split tend to go on that way, so each failure doubles the pause. */
static bool try_split(splitter *self, rdp_exact_total *total, rdp_exact_block terms)
{
    if (self->waiting > 0) {
        self->waiting--;
        return false;
    }
    rdp_exact_block sample = {terms.x, terms.y, terms.stride, LANES};
    rdp_exact_grid guess = self->last.digits ? self->last : self->kind->grid_for(sample);
    if (split_on(self, total, terms, guess) ||
        (guess.digits && split_on(self, total, terms, self->kind->grid_for(terms)))) {
        self->pause = 0;
        return true;
    }
    self->last = (rdp_exact_grid){0};
    self->waiting = self->pause;
    self->pause = self->pause < LONGEST_PAUSE ? 2 * self->pause + 1 : self->pause;
    return false;
}

/* Not inlined: the table takes 32 KiB of stack. */
static __attribute__((noinline)) void add_blocks(const rdp_exact_terms *kind,
                                                 rdp_exact_split_fn *split, rdp_exact_block all,
                                                 rdp_exact_total *total)
{
    rdp_exact_table table;
    bool has_table = false;
    splitter state = {.kind = kind, .split = split};
    for (size_t done = 0; done < all.length; done += RUN_LENGTH) {
        size_t left = all.length - done;
        rdp_exact_block now = {all.x + done, all.y + done, all.stride,
                               left < RUN_LENGTH ? left : RUN_LENGTH};
        if (split && try_split(&state, total, now))
            continue;
        if (!has_table && RUNS * left >= WORTH_A_TABLE) {
            memset(&table, 0, kind->table_bytes);
            has_table = true;
        }
        if (has_table)
            kind->add_to_table(total, &table, now);
        else
            for (size_t at = 0; at < RUNS * now.stride; at += now.stride)
                kind->add_directly(total, now.x + at, now.y + at, now.length);
    }
    if (has_table)
        kind->empty_table(total, &table);
}

static uint64_t zero_flags(const rdp_exact_terms *kind, const double *x, const double *y,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (!kind->is_minus_zero(&x[i], &y[i]))
            return RDP_EXACT_SAW_TERM | RDP_EXACT_SAW_OTHER_THAN_MINUS_ZERO;
    return count > 0 ? RDP_EXACT_SAW_TERM : 0;
}

int rdp_exact_add(const rdp_exact_terms *kind, const double *x, const double *y, size_t count,
                  rdp_exact_total *total)
{
    for (int sign = 0; sign < 2; sign++)
        memset(total->magnitude[sign], 0, kind->limbs * sizeof(uint64_t));
    total->flags = zero_flags(kind, x, y, count);
    if (count < WORTH_SPLITTING) {
        kind->add_directly(total, x, y, count);
        return REDOP_SUCCESS;
    }
    const char *isa;
    int status = redop_get_isa(&isa);
    if (status)
        return status;
    rdp_exact_split_fn *split = kind->pick_split(strcmp(isa, "baseline") != 0);

    /* The default environment rounds to nearest, keeps subnormals and traps nothing. Putting the
     * caller's back also drops the flags that the split raised. */
    size_t whole = count - count % STEP;
    fenv_t callers;
    bool saved = CAN_SPLIT && fegetenv(&callers) == 0;
    add_blocks(kind, saved && fesetenv(FE_DFL_ENV) == 0 ? split : NULL,
               (rdp_exact_block){x, y, whole / RUNS, whole / RUNS}, total);
    if (saved)
        fesetenv(&callers);
    kind->add_directly(total, x + whole, y + whole, count - whole);
    return REDOP_SUCCESS;
}
