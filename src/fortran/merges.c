/* Merges of Fortran arrays. */
#include "handles.h"
#include "section.h"

#include <redop.h>
#include <stdint.h>
#include <stdlib.h>

/* root is NULL for an allreducev. If the call does not suit its op, the C function gets a buffer
 * that it refuses, which is how the other ranks hear of it. */
int rdp_fortran_merge(const CFI_cdesc_t *send, size_t count, bool suits, size_t element_size,
                      redop_op *op, const int *root, MPI_Fint comm, void **result, size_t *bytes)
{
    const char *caller = root ? "redop_reducev" : "redop_allreducev";
    rdp_section in = {0};
    size_t size = count * send->elem_len;
    suits = suits && (element_size == 0 || element_size == send->elem_len);
    bool opened = suits && rdp_section_open(send, size, &in);
    const void *from = opened ? in.data : NULL;
    size = opened ? size : 1;
    int status = root ? redop_reducev(from, size, result, bytes, op, *root, comm_to_c(comm))
                      : redop_allreducev(from, size, result, bytes, op, comm_to_c(comm));
    rdp_section_close(&in, false);
    if (!suits)
        return redop_fail(REDOP_ERR_TYPE, "%s: the op was made for another type than sendbuf's",
                          caller);
    return opened ? status
                  : redop_fail(REDOP_ERR_NO_MEMORY, "%s: no memory to make sendbuf contiguous",
                               caller);
}

/* Frees a merge's result, after copying it to an array of this many bytes, if one could be had. */
int rdp_fortran_hand_over(void *result, size_t bytes, const CFI_cdesc_t *array)
{
    int status = REDOP_SUCCESS;
    if (!array)
        status = redop_fail(REDOP_ERR_NO_MEMORY, "no memory for a result of %zu bytes", bytes);
    else if (rdp_section_bytes(array) != bytes)
        status = redop_fail(REDOP_ERR_TYPE, "a result of %zu bytes is not made of elements of %zu",
                            bytes, array->elem_len);
    else
        rdp_section_write(array, result, bytes);
    free(result);
    return status;
}

int rdp_fortran_output_resize(redop_output *out, int64_t count, size_t element_size, void **base)
{
    size_t bytes;
    if (count < 0 || __builtin_mul_overflow(count, element_size, &bytes))
        return redop_fail(REDOP_ERR_ARG, "redop_output_resize: count is %lld", (long long)count);
    return redop_output_resize(out, bytes, base);
}

/* element_size is 0 for text. */
int rdp_fortran_output_set(redop_output *out, const CFI_cdesc_t *values, size_t count,
                           size_t element_size)
{
    void *to;
    if (element_size != 0 && element_size != values->elem_len)
        return redop_fail(REDOP_ERR_TYPE,
                          "redop_output_set: the op has elements of %zu bytes, and values of %zu",
                          element_size, values->elem_len);
    int status = redop_output_resize(out, count * values->elem_len, &to);
    if (!status)
        rdp_section_read(values, to, count * values->elem_len);
    return status;
}
