/* redop for C++17: ops from lambdas, and collectives on values and contiguous ranges.
 *
 *     redop::op sum([cap](float a, float b) { return std::min(a + b, cap); }, REDOP_COMMUTES);
 *     redop::allreduce(send, recv, sum, MPI_COMM_WORLD);
 *
 * Errors are exceptions. The rules for threads and lifetimes are those of redop.h. */
#ifndef REDOP_HPP
#define REDOP_HPP

#include "redop/allocator.hpp"
#include "redop/collectives.hpp"
#include "redop/error.hpp"
#include "redop/merge.hpp"
#include "redop/op.hpp"
#include "redop/ready_made.hpp"
#include "redop/request.hpp"

#endif
