/* Not for direct use. From any kind of op, and C++ buffers, to a C collective's arguments. */
#ifndef REDOP_DETAIL_CALL_HPP
#define REDOP_DETAIL_CALL_HPP

#include "../op.hpp"
#include "../ops.h"
#include "buffers.hpp"

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>
#include <type_traits>

namespace redop::detail
{

/* The type that an op is for, or void if only the buffers say. */
template <class T> tag<T> tag_of(const op<T> &);
tag<void> tag_of(redop_op *);
tag<void> tag_of(MPI_Op);

template <class T, class Data> struct element_for {
};
template <class T, class Data> struct element_for<tag<T>, Data> {
    using type = std::conditional_t<std::is_void_v<T>, typename elements_of<Data>::type, T>;
};

template <class Op, class Data>
using element =
    typename element_for<decltype(detail::tag_of(std::declval<const Op &>())), Data>::type;

/* A built-in op is wrapped once, and kept. Null for any other, or where that cannot be done. */
inline redop_op *wrapped_builtin(MPI_Op mpi_op) noexcept
{
    const MPI_Op builtins[] = {MPI_SUM,  MPI_MAX, MPI_MIN,  MPI_PROD, MPI_LAND,   MPI_LOR,
                               MPI_BAND, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MAXLOC, MPI_MINLOC};
    static std::atomic<redop_op *> wrapped[sizeof builtins / sizeof *builtins];
    for (std::size_t i = 0; i < std::size(builtins); i++) {
        if (builtins[i] != mpi_op)
            continue;
        redop_op *kept = wrapped[i].load(std::memory_order_acquire), *made = nullptr;
        if (!kept && redop_wrap(mpi_op, &made) == REDOP_SUCCESS) {
            if (wrapped[i].compare_exchange_strong(kept, made))
                return made;
            redop_free(&made);
        }
        return redop_mpi_op(kept) == mpi_op ? kept : nullptr;
    }
    return nullptr;
}

/* One call of a collective: its op and datatype, and the first fault in its arguments. */
class call
{
public:
    redop_op *op = nullptr;
    MPI_Datatype type = MPI_DATATYPE_NULL;

    template <class T>
    call(const char *name, tag<T>, const redop::op<T> &given)
        : op(given.get()), type(given.mpi_type()), name_(name), log_(&access::log(given))
    {
        if constexpr (std::is_same_v<T, redop_indexed_double>)
            measure(sizeof(T), true);
    }

    template <class T>
    call(const char *name, tag<T> element, redop_op *given)
        : op(given), type(redop_mpi_type(given)), name_(name)
    {
        static_assert(is_plain<T> && !std::is_pointer_v<T>,
                      "redop: a buffer is a value or a contiguous range of values that are "
                      "trivially copyable, and not a pointer");
        if constexpr (has_datatype<T>)
            take_basic(datatype_of(element));
        else
            measure(sizeof(T), std::is_same_v<T, redop_indexed_double>);
    }

    template <class T>
    call(const char *name, tag<T> element, MPI_Op given) : op(wrapped_builtin(given)), name_(name)
    {
        static_assert(has_datatype<T>, "redop: an MPI_Op needs elements that MPI has a datatype "
                                       "for: make a redop::op for these");
        if constexpr (has_datatype<T>)
            type = datatype_of(element);
        if (!op) {
            wrapped_ = access::create<handle>(redop_wrap, given);
            op = wrapped_.get();
        }
    }

    /* The rule has a %zu for each of the numbers. */
    __attribute__((format(printf, 3, 0))) void require(bool holds, const char *rule,
                                                       std::size_t first, std::size_t second,
                                                       int code = REDOP_ERR_ARG)
    {
        if (holds || refusal_ || !usable())
            return;
        redop_fail(code, rule, first, second);
        redop_fail(code, "%s: %s", name_, redop_last_error());
        refusal_.emplace(code, redop_last_error());
    }

    /* How many of the op's elements this many of a buffer's are. */
    MPI_Count count(std::size_t size)
    {
        if (list_size_ == 1)
            return static_cast<MPI_Count>(size);
        require(size % list_size_ == 0, "a size of %zu is not a multiple of the op's k, %zu", size,
                list_size_);
        return static_cast<MPI_Count>(size / list_size_);
    }

    /* With an op or communicator that the C function will refuse, these two do not call MPI. */
    bool is_root(int root, MPI_Comm comm) const
    {
        int inter = 0, rank = MPI_UNDEFINED;
        if (!usable() || comm == MPI_COMM_NULL)
            return false;
        MPI_Comm_test_inter(comm, &inter);
        MPI_Comm_rank(comm, &rank);
        return root == (inter ? MPI_ROOT : rank);
    }

    std::size_t ask(int (*rank_or_size)(MPI_Comm, int *), MPI_Comm comm, int otherwise) const
    {
        if (usable() && comm != MPI_COMM_NULL)
            rank_or_size(comm, &otherwise);
        return static_cast<std::size_t>(otherwise);
    }

    std::shared_ptr<exception_log> log() const noexcept
    {
        return log_ ? *log_ : nullptr;
    }

    /* Calls collective(count), and throws its failure. After a fault the C function gets a count
     * that it refuses, which is how the other ranks hear of it. */
    template <class Collective> void run(std::size_t size, Collective collective)
    {
        MPI_Count elements = count(size);
        if (refusal_) {
            (void)collective(-1);
            redop_fail(refusal_->code(), "%s", refusal_->what());
            throw error(*refusal_);
        }
        run_logged(log_ ? log_->get() : nullptr, [&] { return collective(elements); });
    }

private:
    bool usable() const noexcept
    {
        return redop_mpi_op(op) != MPI_OP_NULL;
    }

    /* Given the buffer's own datatype, redop refuses an op that is for another scalar. */
    void take_basic(MPI_Datatype basic)
    {
        int integers, addresses, datatypes, combiner = MPI_COMBINER_NAMED;
        if (type != basic && type != MPI_DATATYPE_NULL && usable())
            MPI_Type_get_envelope(type, &integers, &addresses, &datatypes, &combiner);
        require(combiner == MPI_COMBINER_NAMED,
                "the op is for structs of its own, but the buffer has a basic type", 0, 0,
                REDOP_ERR_TYPE);
        type = basic;
    }

    /* An element of a top-k op is a list of the buffer's. */
    void measure(std::size_t size, bool may_be_list)
    {
        MPI_Aint lower_bound, extent = 0;
        if (type != MPI_DATATYPE_NULL && usable())
            MPI_Type_get_extent(type, &lower_bound, &extent);
        require(extent > 0, "neither the op nor the buffer's elements have an MPI datatype", 0, 0,
                REDOP_ERR_TYPE);
        auto bytes = static_cast<std::size_t>(extent);
        if (may_be_list && bytes > size && bytes % size == 0)
            list_size_ = bytes / size;
        require(bytes == size * list_size_,
                "the op has elements of %zu bytes, but the buffer's have %zu", bytes, size,
                REDOP_ERR_TYPE);
    }

    const char *name_;
    const std::shared_ptr<exception_log> *log_ = nullptr;
    std::size_t list_size_ = 1;
    handle wrapped_;
    std::optional<error> refusal_;
};

/* A C collective's buffers, and how many of the C++ elements its count stands for. */
struct operands {
    const void *send;
    void *recv;
    std::size_t size;
};

template <class T> operands of_equal_size(call &call, buffer<const T> send, buffer<T> recv)
{
    call.require(send.size == recv.size,
                 "the two buffers' sizes must be equal, but they are %zu and %zu", send.size,
                 recv.size);
    return {send.data, recv.data, send.size};
}

template <class T> operands in_place(buffer<T> data)
{
    return {in_place(), data.data, data.size};
}

template <class T>
operands to_root(call &call, buffer<const T> send, buffer<T> recv, int root, MPI_Comm comm)
{
    if (root == MPI_ROOT || root == MPI_PROC_NULL)
        return {unread(), recv.data, recv.size};
    call.require(send.size == recv.size || (recv.size == 0 && !call.is_root(root, comm)),
                 "the sizes of send and recv must be equal (or recv empty, away from the root), "
                 "but they are %zu and %zu",
                 send.size, recv.size);
    return {send.data, recv.data, send.size};
}

template <class T> operands to_root(const call &call, buffer<T> data, int root, MPI_Comm comm)
{
    if (!call.is_root(root, comm))
        return {data.data, nullptr, data.size};
    return {root == MPI_ROOT ? unread() : in_place(), data.data, data.size};
}

} // namespace redop::detail

#endif
