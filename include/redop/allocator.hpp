/* Containers in memory that the node's ranks read in place. */
#ifndef REDOP_ALLOCATOR_HPP
#define REDOP_ALLOCATOR_HPP

#include "error.hpp"

#include <cstddef>
#include <cstdint>
#include <new>
#include <vector>

namespace redop
{

/* redop_alloc as an allocator. It allocates while MPI runs, and frees at any time. It is local and
 * thread-safe. It throws std::bad_alloc if memory runs out, and otherwise redop::error. */
template <class T> struct allocator {
    using value_type = T;

    allocator() noexcept = default;

    template <class U> allocator(const allocator<U> &) noexcept
    {
    }

    [[nodiscard]] T *allocate(std::size_t count)
    {
        static_assert(alignof(T) <= 64, "redop::allocator aligns to 64 bytes");
        if (count > SIZE_MAX / sizeof(T))
            throw std::bad_array_new_length();
        void *base = nullptr;
        int status = redop_alloc(count * sizeof(T), MPI_COMM_SELF, &base);
        if (status == REDOP_ERR_NO_MEMORY)
            throw std::bad_alloc();
        check(status);
        return static_cast<T *>(base);
    }

    void deallocate(T *base, std::size_t) noexcept
    {
        redop_dealloc(base);
    }
};

template <class T, class U> bool operator==(const allocator<T> &, const allocator<U> &) noexcept
{
    return true;
}

template <class T, class U> bool operator!=(const allocator<T> &, const allocator<U> &) noexcept
{
    return false;
}

template <class T> using shared_vector = std::vector<T, allocator<T>>;

} // namespace redop

#endif
