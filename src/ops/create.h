/* What the ready-made ops share when they are made. Each function returns a redop code, and names
 * caller in its message. */
#ifndef RDP_OPS_CREATE_H
#define RDP_OPS_CREATE_H

#include <redop/ops.h>

/* redop_fail with a constant code, in a form that shows a static analyser the result. */
#define RDP_REFUSE(code, ...) (redop_fail(code, __VA_ARGS__), (code))

/* The bytes of a type, or 0 if there is no such type. */
size_t rdp_type_size(redop_type type);

/* An element: `repeat` structs of size bytes. Their fields, in order of offset, make up
 * the op's datatype; their rules are not read. */
typedef struct rdp_element {
    size_t size;
    size_t repeat;
    const redop_field *fields;
    size_t field_count;
} rdp_element;

/* `repeat` of redop_indexed_float or redop_indexed_double. */
rdp_element rdp_indexed_element(redop_type type, size_t repeat);

/* Makes a kernel op that commutes. element is NULL for one NAME_elem, with its usual datatype. */
int rdp_ops_create(const char *caller, const redop_kernel *kernel, const void *state,
                   const rdp_element *element, redop_op **op);

/* Refuses an array that cannot hold count values. */
int rdp_ops_check_values(const char *caller, const double *values, size_t count);

#endif
