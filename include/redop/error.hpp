/* redop's failures as exceptions. Every C++ header gets redop.h through this one. */
#ifndef REDOP_ERROR_HPP
#define REDOP_ERROR_HPP

/* The C++ bindings that MPI 3 removed need a library of their own, and do not compile cleanly. A
 * program that still uses them includes mpi.h first. */
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif

#include "../redop.h"

#include <stdexcept>

namespace redop
{

/* A failure that redop reports. what() names the cause. */
class error : public std::runtime_error
{
public:
    error(int code, const char *message) : std::runtime_error(message), code_(code)
    {
    }

    /* A REDOP_ERR_* code. */
    int code() const noexcept
    {
        return code_;
    }

private:
    int code_;
};

/* Throws if status, the result of one of redop.h's functions, is a failure. */
inline void check(int status)
{
    if (status != REDOP_SUCCESS)
        throw error(status, redop_last_error());
}

} // namespace redop

#endif
