/* The ops that the suite tries, each with a serial reference that shares no code with its kernel.
 */
#ifndef SUBJECTS_H
#define SUBJECTS_H

#include "device.h"

/* More than the device layer moves at once, so that every lane is used twice. */
#define MANY_CHUNKS_BYTES (((size_t)8 << 20) + 40000)

typedef enum subject_name { BLEND, BYTE_SUM, AFFINE, CHAIN, CHAIN_RUN, SUBJECTS } subject_name;

typedef struct subject {
    subject_name name;
    size_t size; /* of an element */
    redop_op *op;
    struct {
        double weight, cap;
    } blend;
    uint32_t toll;
} subject;

/* An op on the CPU. size is 0 for the usual one. */
subject subject_on_cpu(subject_name name, size_t size);
subject subject_on_device(subject_name name, size_t size);

/* Seeded elements, for the caller to free. */
char *subject_values(const subject *tried, size_t count, uint64_t seed);

/* inout = in (op) inout. It is a redop_fn, whose data is a subject. */
int subject_reference(const void *in, void *inout, size_t count, MPI_Datatype type, void *tried);

/* The reduction of ranks 0 to ranks - 1, whose values have their rank as the seed. */
char *subject_total(subject *tried, size_t count, int ranks);

#endif
