/* What redop_check has found: a line for each kind of fault. */
#ifndef RDP_CHECK_REPORT_H
#define RDP_CHECK_REPORT_H

#include "core/error.h"

#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>

typedef struct rdp_report {
    unsigned faults;
    char text[RDP_MESSAGE_SIZE];
} rdp_report;

typedef void rdp_print_fn(const void *value, const void *context, FILE *to);

/* Adds a line, unless this fault has one. In text, @ stands for a value that `print` shows, # for a
 * ptrdiff_t and $ for a string. */
void rdp_report_add(rdp_report *report, unsigned fault, rdp_print_fn *print, const void *context,
                    const char *text, va_list arguments);

/* redop_check's outcome, after checks that ended with `status`. The advice follows any faults. */
int rdp_report_close(const rdp_report *report, int status, unsigned *faults, const char *advice);

/* Chooses inputs that look random, and are the same in every run. */
static inline uint64_t rdp_scramble(uint64_t bits)
{
    bits = (bits + 1) * UINT64_C(0x9e3779b97f4a7c15);
    bits = (bits ^ bits >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return bits ^ bits >> 32;
}

#endif
