/* The Python side passes dense, aligned arrays of the right dtypes and lengths. */
#include "statistics.h"
#include "bridge.h"
#include "collectives.h"

#include <redop/merges.h>

/* y is 0 for a sum. */
static PyObject *exact(PyObject *module, PyObject *arguments)
{
    (void)module;
    const double *x, *y;
    Py_ssize_t count;
    MPI_Comm comm;
    if (!PyArg_ParseTuple(arguments, "O&O&nO&", rdpy_to_address, &x, rdpy_to_address, &y, &count,
                          rdpy_to_comm, &comm))
        return NULL;
    double total = 0;
    int status;
    RDPY_UNLOCKED(status = y ? redop_exact_dot(x, y, (size_t)count, &total, comm)
                             : redop_exact_sum(x, (size_t)count, &total, comm));
    return status ? rdpy_raise(status) : PyFloat_FromDouble(total);
}

static int add_rows(const char *name, char *totals, const double *x, const double *y, size_t rows,
                    size_t count)
{
    int status = REDOP_SUCCESS;
    for (size_t i = 0; i < rows && !status; i++) {
        const double *row = x + i * count;
        if (strcmp(name, "moments") == 0)
            status = redop_moments_add((redop_moments *)totals + i, row, count);
        else if (strcmp(name, "sum") == 0)
            status = redop_accumulator_add((redop_accumulator *)totals + i, row, count);
        else
            status = redop_dot_accumulator_add((redop_dot_accumulator *)totals + i, row,
                                               y + i * count, count);
    }
    return status;
}

/* Adds each row of `count` values to its total, which is for "moments", a "sum" or a "dot". */
static PyObject *accumulate(PyObject *module, PyObject *arguments)
{
    (void)module;
    const char *name;
    char *totals;
    const double *x, *y;
    Py_ssize_t rows, count;
    if (!PyArg_ParseTuple(arguments, "sO&O&O&nn", &name, rdpy_to_address, &totals, rdpy_to_address,
                          &x, rdpy_to_address, &y, &rows, &count))
        return NULL;
    int status;
    RDPY_UNLOCKED(status = add_rows(name, totals, x, y, (size_t)rows, (size_t)count));
    return rdpy_outcome(status);
}

static PyObject *round_totals(PyObject *module, PyObject *arguments)
{
    (void)module;
    int are_dots, status = REDOP_SUCCESS;
    const void *totals;
    double *rounded;
    Py_ssize_t count;
    if (!PyArg_ParseTuple(arguments, "pO&O&n", &are_dots, rdpy_to_address, &totals, rdpy_to_address,
                          &rounded, &count))
        return NULL;
    for (Py_ssize_t i = 0; i < count && !status; i++)
        status = are_dots
                     ? redop_dot_accumulator_round((const redop_dot_accumulator *)totals + i,
                                                   &rounded[i])
                     : redop_accumulator_round((const redop_accumulator *)totals + i, &rounded[i]);
    return rdpy_outcome(status);
}

static PyObject *select_top_k(PyObject *module, PyObject *arguments)
{
    (void)module;
    Py_ssize_t k, count;
    int order, status;
    const double *values;
    const int64_t *indices;
    long long first;
    redop_indexed_double *list;
    if (!PyArg_ParseTuple(arguments, "niO&O&LnO&", &k, &order, rdpy_to_address, &values,
                          rdpy_to_address, &indices, &first, &count, rdpy_to_address, &list))
        return NULL;
    RDPY_UNLOCKED(status = redop_top_k_select((size_t)k, (redop_order)order, values, indices, first,
                                              (size_t)count, list));
    return rdpy_outcome(status);
}

static PyObject *quantiles(PyObject *module, PyObject *arguments)
{
    (void)module;
    const double *values, *fractions;
    double *answers, error;
    Py_ssize_t count, fraction_count;
    int policy, status;
    MPI_Comm comm;
    if (!PyArg_ParseTuple(arguments, "O&nO&ndiO&O&", rdpy_to_address, &values, &count,
                          rdpy_to_address, &fractions, &fraction_count, &error, &policy,
                          rdpy_to_address, &answers, rdpy_to_comm, &comm))
        return NULL;
    RDPY_UNLOCKED(status = redop_quantiles(values, (size_t)count, fractions, (size_t)fraction_count,
                                           error, (redop_nan_policy)policy, answers, comm));
    return rdpy_outcome(status);
}

PyMethodDef rdpy_statistic_functions[] = {
    {"exact", exact, METH_VARARGS, NULL},
    {"accumulate", accumulate, METH_VARARGS, NULL},
    {"round_totals", round_totals, METH_VARARGS, NULL},
    {"select_top_k", select_top_k, METH_VARARGS, NULL},
    {"quantiles", quantiles, METH_VARARGS, NULL},
    {0},
};
