/* Not for direct use. The OpenMP target region of a kernel. */
#ifndef REDOP_DETAIL_OFFLOAD_H
#define REDOP_DETAIL_OFFLOAD_H

#define REDOP_OFFLOAD_(name, form)
#define REDOP_OFFLOAD_ENTRY_(name) REDOP_NULL_

#endif
