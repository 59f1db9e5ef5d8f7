/* The ready-made functions that read a Fortran array. */
#include "handles.h"
#include "section.h"

#include <redop/merges.h>
#include <stdint.h>
#include <stdio.h>

/* One or two arrays of the same size. After a fault the pointers are null and the count is not 0,
 * which fails a collective on every rank, so that none waits. */
typedef struct operands {
    rdp_section sections[2];
    const double *x, *y;
    size_t count;
    int fault;
    char why[160];
} operands;

#define REFUSE(given, code, ...)                                                                   \
    ((given)->fault = (code), (void)snprintf((given)->why, sizeof(given)->why, __VA_ARGS__))

static void open_sized(operands *given, const CFI_cdesc_t *x, const CFI_cdesc_t *y, size_t bytes)
{
    if (!given->fault && !(rdp_section_open(x, bytes, &given->sections[0]) &&
                           (!y || rdp_section_open(y, bytes, &given->sections[1]))))
        REFUSE(given, REDOP_ERR_NO_MEMORY, "no memory to make an array contiguous");
    given->x = given->fault ? NULL : given->sections[0].data;
    given->y = given->fault ? NULL : given->sections[1].data;
    given->count = given->fault ? 1 : bytes / sizeof(double);
}

/* y may be NULL. */
static void open_arrays(operands *given, const CFI_cdesc_t *x, const CFI_cdesc_t *y)
{
    size_t bytes = rdp_section_bytes(x), other = y ? rdp_section_bytes(y) : bytes;
    if (bytes == SIZE_MAX || other == SIZE_MAX)
        REFUSE(given, REDOP_ERR_ARG,
               "an array's size is unknown: pass a(:n) for a(*), and a(i:i-1) for a(i:i-2)");
    else if (bytes != other)
        REFUSE(given, REDOP_ERR_ARG, "the sizes of x and y are %zu and %zu", bytes / sizeof(double),
               other / sizeof(double));
    open_sized(given, x, y, bytes);
}

static int close_arrays(const char *caller, operands *given, int status)
{
    rdp_section_close(&given->sections[0], false);
    rdp_section_close(&given->sections[1], false);
    return given->fault ? redop_fail(given->fault, "%s: %s", caller, given->why) : status;
}

int rdp_fortran_exact_sum(const CFI_cdesc_t *values, size_t count, double *sum, MPI_Fint comm)
{
    operands given = {0};
    open_sized(&given, values, NULL, count * sizeof(double));
    return close_arrays("redop_exact_sum", &given,
                        redop_exact_sum(given.x, given.count, sum, comm_to_c(comm)));
}

int rdp_fortran_exact_dot(const CFI_cdesc_t *x, const CFI_cdesc_t *y, double *dot, MPI_Fint comm)
{
    operands given = {0};
    open_arrays(&given, x, y);
    return close_arrays("redop_exact_dot", &given,
                        redop_exact_dot(given.x, given.y, given.count, dot, comm_to_c(comm)));
}

int rdp_fortran_quantiles(const CFI_cdesc_t *values, const double *fractions, size_t fraction_count,
                          double relative_error, int policy, double *quantiles, size_t room,
                          MPI_Fint comm)
{
    operands given = {0};
    if (room != fraction_count)
        REFUSE(&given, REDOP_ERR_ARG, "the sizes of fractions and quantiles are %zu and %zu",
               fraction_count, room);
    open_arrays(&given, values, NULL);
    return close_arrays("redop_quantiles", &given,
                        redop_quantiles(given.x, given.count, fractions, fraction_count,
                                        relative_error, (redop_nan_policy)policy, quantiles,
                                        comm_to_c(comm)));
}

int rdp_fortran_moments_add(redop_moments *moments, const CFI_cdesc_t *values)
{
    operands given = {0};
    open_arrays(&given, values, NULL);
    return close_arrays("redop_moments_add", &given,
                        redop_moments_add(moments, given.x, given.count));
}

int rdp_fortran_accumulator_add(redop_accumulator *accumulator, const CFI_cdesc_t *values)
{
    operands given = {0};
    open_arrays(&given, values, NULL);
    return close_arrays("redop_accumulator_add", &given,
                        redop_accumulator_add(accumulator, given.x, given.count));
}

int rdp_fortran_dot_accumulator_add(redop_dot_accumulator *accumulator, const CFI_cdesc_t *x,
                                    const CFI_cdesc_t *y)
{
    operands given = {0};
    open_arrays(&given, x, y);
    return close_arrays("redop_dot_accumulator_add", &given,
                        redop_dot_accumulator_add(accumulator, given.x, given.y, given.count));
}

/* A member with gaps gets a count of 0, which redop_create_record refuses. */
void rdp_fortran_field(const void *record, const CFI_cdesc_t *member, int type, int rule,
                       redop_field *field)
{
    size_t count = rdp_section_has_gaps(member) ? 0 : rdp_section_bytes(member) / member->elem_len;
    *field = (redop_field){(uintptr_t)member->base_addr - (uintptr_t)record, (redop_type)type,
                           count, (redop_rule)rule};
}
