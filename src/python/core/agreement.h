/* redop compares only the sizes of the ranks' data. In Python a dtype or shape can depend on the
 * data, as in sum([]), and an exception leaves one rank out. So each blocking call opens with a
 * short allreduce whose signature has a tag for all that the ranks must share. If any tag differs,
 * every rank gets REDOP_ERR_MISMATCH. A short allreduce is its own opening, and so pays nothing. */
#ifndef RDPY_AGREEMENT_H
#define RDPY_AGREEMENT_H

#include <redop.h>
#include <stdbool.h>
#include <stdint.h>

int rdpy_agree(uint64_t tag, MPI_Comm comm);

/* redop_allreduce of `bytes` in all. *has_agreed says whether it got past the opening. */
int rdpy_agree_and_allreduce(uint64_t tag, const void *send, void *recv, MPI_Count count,
                             size_t bytes, MPI_Datatype type, redop_op *op, MPI_Comm comm,
                             bool *has_agreed);

uint64_t rdpy_mix(uint64_t tag, uint64_t word);

#endif
