/* The form in which the MPI's own collectives get a reduction: plain bytes, in records of some
 * elements behind a label. The label carries failures and the call's signature with the data, as a
 * stamp does, and no datatype or built-in op is left for the MPI to get wrong. */
#ifndef RDP_RECORDS_H
#define RDP_RECORDS_H

#include "coll/engine/job.h"

typedef struct rdp_records {
    rdp_job *job;
    int rank, blocks; /* of the input: one for each rank in a scatter, and otherwise one */
    uint64_t signature;
    size_t length;      /* elements in a full record */
    size_t label_bytes; /* so that the elements are aligned */
    size_t bytes;       /* of a record */
    size_t in_count, out_count;
    char *in, *out;
    char *aligned; /* two records, once the MPI has passed some that are not */
} rdp_records;

/* The job must outlive them. Close them even after a failure. */
int rdp_records_open(rdp_records *records, rdp_job *job, const rdp_team *team);
void rdp_records_close(rdp_records *records);

/* How many hold a block of the input. */
size_t rdp_records_in_block(const rdp_records *records, int block);

/* Failures of these three go to the job's combiner. */
void rdp_records_fill(rdp_records *records);
void rdp_records_combine(rdp_records *records, const char *in, char *inout, size_t count);
void rdp_records_store(rdp_records *records);

#endif
