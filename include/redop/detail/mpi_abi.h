/* Not for direct use. MPIs differ in their handles, so a program must use the MPI that redop was
 * built with, or any MPI if both were built for the standard ABI. The library defines one of these
 * symbols, and each program refers to the one for its own mpi.h: a mismatch is a link error that
 * names the redop to look for. */
#ifndef REDOP_DETAIL_MPI_ABI_H
#define REDOP_DETAIL_MPI_ABI_H

#include <mpi.h>

#if defined(MPI_ABI_VERSION)
#define REDOP_MPI_ABI_ redop_built_for_standard_abi
#elif defined(OPEN_MPI)
#define REDOP_MPI_ABI_ redop_built_for_open_mpi
#elif defined(MPICH_VERSION)
#define REDOP_MPI_ABI_ redop_built_for_mpich
#else
#define REDOP_MPI_ABI_ redop_built_for_other_mpi
#endif

#ifdef __cplusplus
extern "C" {
#endif

extern __attribute__((visibility("default"))) const char REDOP_MPI_ABI_;

/* The reference is in a constructor because --gc-sections would drop it from anywhere else. A
 * program that only loads redop with dlopen defines REDOP_NO_LINK_CHECK, and is checked at its
 * first call. nvcc's device pass never sees the library either. */
#if !defined(REDOP_NO_LINK_CHECK) && !defined(__CUDA_ARCH__)
__attribute__((constructor)) static void redop_require_same_mpi_(void)
{
    __asm__ __volatile__("" : : "r"(&REDOP_MPI_ABI_));
}
#endif

#ifdef __cplusplus
}
#endif

#endif
