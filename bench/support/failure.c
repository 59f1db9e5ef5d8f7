#include "failure.h"

#include <redop.h>
#include <stdarg.h>
#include <stdio.h>

int world_rank;
int world_size = 1;

static char message[2048];
static bool reported;

bool fail(const char *format, ...)
{
    if (!message[0]) {
        va_list arguments;
        va_start(arguments, format);
        vsnprintf(message, sizeof message, format, arguments);
        va_end(arguments);
    }
    return false;
}

bool succeeded(int redop_status)
{
    return redop_status == REDOP_SUCCESS || fail("%s", redop_last_error());
}

const char *failure_message(void)
{
    return message;
}

void print_failure(void)
{
    fprintf(stderr, "redop-bench: %s\n", message);
}

bool all_well(void)
{
    if (reported)
        return false;
    /* The harness reduces by the PMPI names, out of the sight of a preloaded library. */
    int first = message[0] ? world_rank : world_size;
    PMPI_Allreduce(MPI_IN_PLACE, &first, 1, MPI_INT, MPI_MIN, MPI_COMM_WORLD);
    if (first == world_rank)
        print_failure();
    reported = first < world_size;
    return !reported;
}
