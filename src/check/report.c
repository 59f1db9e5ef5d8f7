#include "check/report.h"

#include <string.h>

enum { LINE_BYTES = (RDP_MESSAGE_SIZE - 256) / 5 };

void rdp_report_add(rdp_report *report, unsigned fault, rdp_print_fn *print, const void *context,
                    const char *text, va_list arguments)
{
    if (report->faults & fault)
        return;
    report->faults |= fault;
    char line[LINE_BYTES] = "";
    FILE *to = fmemopen(line, sizeof line - 1, "w");
    for (const char *next = text; to && *next; next++) {
        if (*next == '@')
            print(va_arg(arguments, const void *), context, to);
        else if (*next == '#')
            fprintf(to, "%td", va_arg(arguments, ptrdiff_t));
        else if (*next == '$')
            fputs(va_arg(arguments, const char *), to);
        else
            fputc(*next, to);
    }
    if (to)
        fclose(to);
    size_t used = strlen(report->text);
    snprintf(report->text + used, sizeof report->text - used, "\n- %s", to ? line : text);
}

int rdp_report_close(const rdp_report *report, int status, unsigned *faults, const char *advice)
{
    if (status)
        return redop_fail(status, "redop_check: %s%s", redop_last_error(), report->text);
    if (faults)
        *faults = report->faults;
    return report->faults ? redop_fail(REDOP_ERR_UNSOUND, "redop_check: the op is unsound.%s%s",
                                       report->text, advice)
                          : REDOP_SUCCESS;
}
