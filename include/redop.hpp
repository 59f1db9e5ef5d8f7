/* redop for C++17: ops from lambdas, and collectives on contiguous ranges.
 *
 *     redop::op sum([cap](float a, float b) { return std::min(a + b, cap); }, REDOP_COMMUTES);
 *     redop::allreduce(send, recv, sum, MPI_COMM_WORLD);
 *
 * Errors are exceptions. The rules for threads and lifetimes are those of redop.h. */
#ifndef REDOP_HPP
#define REDOP_HPP

/* The C++ bindings that MPI 3 removed need a library of their own, and do not compile cleanly. A
 * program that still uses them includes mpi.h first. */
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif

#include "redop.h"
#include "redop/detail/loops.h"

#include <atomic>
#include <cstddef>
#include <exception>
#include <iterator>
#include <memory>
#include <mutex>
#include <new>
#include <stdexcept>
#include <type_traits>
#include <utility>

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

namespace detail
{

/* ---- Carrying an exception round the C frames ---- */

/* Keeps the last exception thrown on a thread that was not inside a call with this op, such as one
 * of redop_set_threads' workers. */
class mailbox
{
public:
    unsigned deliveries() const noexcept
    {
        return deliveries_.load(std::memory_order_relaxed);
    }

    std::exception_ptr exchange(std::exception_ptr exception) noexcept
    {
        std::lock_guard<std::mutex> guard(lock_);
        if (exception)
            deliveries_.fetch_add(1, std::memory_order_relaxed);
        return std::exchange(last_, std::move(exception));
    }

private:
    std::mutex lock_;
    std::atomic<unsigned> deliveries_{0};
    std::exception_ptr last_;
};

struct running_call {
    const mailbox *op;
    std::exception_ptr thrown;
};

inline thread_local running_call *this_thread_call = nullptr;

/* Runs inside a catch block. Keeps the exception, and gives the loop's result. */
__attribute__((cold, noinline)) inline int note_exception(mailbox &box) noexcept
{
    running_call *call = this_thread_call;
    if (!call || call->op != &box)
        box.exchange(std::current_exception());
    else if (!call->thrown)
        call->thrown = std::current_exception();
    try {
        throw;
    } catch (const std::exception &exception) {
        return redop_fail(REDOP_ERR_OP, "%s", exception.what());
    } catch (...) {
        return redop_fail(REDOP_ERR_OP, "it threw an exception that is not a std::exception");
    }
}

/* ---- The kernel that a function object becomes ---- */

template <class F> struct closure {
    F function;
    mailbox box;
};

/* Which operands are the output. A loop for each case lets its pointers be restrict, which frees
 * the compiler to vectorise. A pragma that denied all dependences would be false for a function
 * that writes through a capture. */
enum overlap { apart = 0, left_is_out = 1, right_is_out = 2, both_are_out = 3 };

/* clang-format off */
#if defined(__clang__) || defined(__CUDACC__) || defined(__NVCOMPILER)
#define REDOP_CXX_OPTIONS_
#else
#define REDOP_CXX_OPTIONS_                                                                         \
    __attribute__((optimize("tree-vectorize,vect-cost-model=dynamic,no-tree-sink,fp-contract=off,"  \
                            "align-loops=32")))
#endif

/* A small function is copied, so that its captures stay in registers. Each result is made apart
 * from out, to which the function's parameters may refer. */
#define REDOP_CXX_LOOP_(isa, attributes)                                                           \
    struct isa {                                                                                   \
        template <int Overlap, class T, class F>                                                   \
        attributes __attribute__((flatten, noinline, aligned(64))) static void                     \
        loop(const T *__restrict left, const T *__restrict right, T *__restrict out,               \
             std::size_t count, const F &shared)                                                   \
        {                                                                                          \
            constexpr bool small = std::is_trivially_copy_constructible_v<F> && sizeof(F) <= 128;  \
            std::conditional_t<small, const F, const F &> function(shared);                        \
            for (std::size_t i = 0; i < count; i++) {                                              \
                const T &a = (Overlap & left_is_out) != 0 ? out[i] : left[i];                      \
                const T &b = (Overlap & right_is_out) != 0 ? out[i] : right[i];                    \
                T result = static_cast<T>(function(a, b));                                         \
                ::new (static_cast<void *>(out + i)) T(std::move(result));                         \
            }                                                                                      \
        }                                                                                          \
    };

REDOP_CXX_LOOP_(baseline, REDOP_CXX_OPTIONS_)
#ifdef __x86_64__
REDOP_CXX_LOOP_(avx2, REDOP_AVX2_ REDOP_CXX_OPTIONS_)
REDOP_CXX_LOOP_(avx512, REDOP_AVX512_ REDOP_CXX_OPTIONS_)
#endif
#ifdef REDOP_EVERY_LOOP_HAS_FMA_
REDOP_CXX_LOOP_(unfused, __attribute__((optimize("no-tree-vectorize,fp-contract=off"))))
#endif
#undef REDOP_CXX_LOOP_
#undef REDOP_CXX_OPTIONS_
/* clang-format on */

/* gcc 12 fuses in vector loops over elements with several values, as loops.h says. */
template <class T>
constexpr bool vectors_may_fuse =
#if __GNUC__ == 12 && !defined(__clang__)
    !std::is_scalar_v<T>;
#else
    false;
#endif

#ifdef REDOP_EVERY_LOOP_HAS_FMA_
template <class Isa, class T> using loops = std::conditional_t<vectors_may_fuse<T>, unfused, Isa>;
#else
template <class Isa, class T> using loops = Isa;
#endif

template <class F> closure<F> *closure_in(const void *state) noexcept
{
    return static_cast<closure<F> *>(*static_cast<void *const *>(state));
}

template <class Isa, class T, class F>
int combine(const void *left, const void *right, void *out, std::size_t count, std::size_t,
            const void *state) noexcept
{
    const T *a = static_cast<const T *>(left), *b = static_cast<const T *>(right);
    T *c = static_cast<T *>(out);
    const F &function = closure_in<F>(state)->function;
    try {
        if (a != c && b == c)
            Isa::template loop<right_is_out>(a, b, c, count, function);
        else if (a != c)
            Isa::template loop<apart>(a, b, c, count, function);
        else if (b != c)
            Isa::template loop<left_is_out>(a, b, c, count, function);
        else
            loops<baseline, T>::template loop<both_are_out>(a, b, c, count, function);
    } catch (...) {
        return note_exception(closure_in<F>(state)->box);
    }
    return 0;
}

#if defined(__x86_64__) && defined(__clang__) && !defined(__FMA__)
/* clang decides where a lambda is written whether a * b + c may be fused, and AVX-512 always brings
 * the instruction to do it. That loop alone would then round differently, so it serves only in a
 * file where this expression is not fused. F makes the answer that file's own. */
template <class F> __attribute__((target("fma"), noinline)) bool fuses() noexcept
{
    volatile float a = 4097.0f, c = -16785408.0f; /* a * a rounds to -c, and is 1 more */
    return a * a + c > 0.0f;
}

template <class F> bool avx512_keeps_bits() noexcept
{
    return __builtin_cpu_supports("fma") && !fuses<F>();
}
#else
template <class F> bool avx512_keeps_bits() noexcept
{
    return true;
}
#endif

template <class T, class F> redop_kernel kernel_of() noexcept
{
    redop_kernel kernel{};
    kernel.abi = REDOP_KERNEL_ABI_;
    kernel.size = sizeof kernel;
    kernel.name = "redop::op";
    kernel.form = REDOP_FORM_VALUE_;
    kernel.scalar = REDOP_SCALAR_OF_(T);
    kernel.element_size = sizeof(T);
    kernel.element_alignment = alignof(T);
    kernel.state_size = sizeof(void *);
    kernel.loops[REDOP_ISA_BASELINE_] = combine<loops<baseline, T>, T, F>;
#ifdef __x86_64__
    kernel.loops[REDOP_ISA_AVX2_] = combine<loops<avx2, T>, T, F>;
    /* Where this is left null, the library takes the AVX2 loop. */
    if constexpr (!vectors_may_fuse<T>)
        kernel.loops[REDOP_ISA_AVX512_] = avx512_keeps_bits<F>() ? combine<avx512, T, F> : nullptr;
#endif
    kernel.free_state = [](const void *state) noexcept { delete closure_in<F>(state); };
    return kernel;
}

template <class T, class F, class A, class B, bool NoThrow>
std::decay_t<A> first_parameter(T (F::*)(A, B) const noexcept(NoThrow));

struct access;

} // namespace detail

/* An op over elements of type T. It can be moved, not copied. */
template <class T> class op
{
    static_assert(std::is_trivially_copyable_v<T> && std::is_same_v<T, std::decay_t<T>>,
                  "redop::op<T>: T must be trivially copyable, and not const or a C array");

public:
    using value_type = T;

    /* Holds no op, as after a move. */
    op() noexcept = default;

    /* function(a, b) combines two elements, a from the lower ranks. It may run on several threads
     * at once. flags is 0 or REDOP_COMMUTES. The op keeps function, and destroys it when
     * redop_create would call free_data: what it refers to must live until its last reduction is
     * over. */
    template <class F, class = std::enable_if_t<!std::is_same_v<F, op>>>
    explicit op(F function, unsigned flags = 0)
    {
        static_assert(std::is_invocable_r_v<T, const F &, const T &, const T &>,
                      "redop::op<T>: the function must be callable as T(T, T), and not mutable");
        if constexpr (std::is_pointer_v<F>)
            if (!function)
                throw error(REDOP_ERR_ARG, "redop::op: the function is a null pointer");
        std::unique_ptr<detail::closure<F>> closure(
            new detail::closure<F>{std::move(function), {}});
        const redop_kernel kernel = detail::kernel_of<T, F>();
        void *state = closure.get();
        check(redop_create_kernel(&kernel, &state, flags, &handle_));
        box_ = &closure.release()->box;
    }

    op(op &&other) noexcept
        : handle_(std::exchange(other.handle_, nullptr)), box_(std::exchange(other.box_, nullptr))
    {
    }

    op &operator=(op &&other) noexcept
    {
        op taken(std::move(other));
        std::swap(handle_, taken.handle_);
        std::swap(box_, taken.box_);
        return *this;
    }

    /* Legal while nonblocking reductions hold the op, and after MPI_Finalize. */
    ~op()
    {
        redop_free(&handle_);
    }

    explicit operator bool() const noexcept
    {
        return handle_ != nullptr;
    }

    /* For redop.h's functions. This object stays the owner, as it does of the next two handles. */
    redop_op *get() const noexcept
    {
        return handle_;
    }

    MPI_Op mpi_op() const noexcept
    {
        return redop_mpi_op(handle_);
    }

    MPI_Datatype mpi_type() const noexcept
    {
        return redop_mpi_type(handle_);
    }

private:
    friend struct detail::access;
    redop_op *handle_ = nullptr;
    detail::mailbox *box_ = nullptr;
};

/* T is the type of a lambda's first parameter, unless that is auto. */
template <class F> op(F, unsigned = 0) -> op<decltype(detail::first_parameter(&F::operator()))>;

namespace detail
{

/* ---- From ranges to the C collectives ---- */

struct access {
    /* Runs collective(), which returns a redop code, and throws what went wrong in it. */
    template <class T, class Collective> static void run(const op<T> &op, Collective collective)
    {
        if (op.mpi_op() == MPI_OP_NULL)
            return check(collective());
        running_call call{op.box_, nullptr};
        unsigned deliveries = op.box_->deliveries();
        running_call *outer = std::exchange(this_thread_call, &call);
        int status = collective();
        this_thread_call = outer;
        if (!call.thrown && status == REDOP_ERR_OP && op.box_->deliveries() != deliveries)
            call.thrown = op.box_->exchange(nullptr);
        if (call.thrown)
            std::rethrow_exception(call.thrown);
        check(status);
    }
};

template <class T> struct range {
    T *data;
    std::size_t size;
};

template <class T, class Range> range<T> view(Range &elements)
{
    using element = std::remove_pointer_t<decltype(std::data(elements))>;
    static_assert(std::is_same_v<const element, const T>,
                  "redop: the range's elements are not of the op's type");
    static_assert(std::is_const_v<T> || !std::is_const_v<element>,
                  "redop: the range that takes the result is const");
    return {std::data(elements), static_cast<std::size_t>(std::size(elements))};
}

struct sizes {
    std::size_t first, second;
    bool fit;
    const char *rule;
};

/* Calls collective(count) if the sizes fit. Otherwise the C function gets a count that it refuses,
 * so that under REDOP_CHECK=1 the other ranks hear of it. */
template <class T, class Collective>
void run_if_fits(const op<T> &op, std::size_t count, const sizes &given, Collective collective)
{
    if (given.fit || op.mpi_op() == MPI_OP_NULL)
        return access::run(op, [&] { return collective(static_cast<MPI_Count>(count)); });
    (void)collective(-1);
    check(redop_fail(REDOP_ERR_ARG, "%s, but they are %zu and %zu", given.rule, given.first,
                     given.second));
}

/* With an op or communicator that the C function will refuse, these two do not call MPI. */
template <class T> bool is_root(const op<T> &op, int root, MPI_Comm comm)
{
    int inter = 0, rank = MPI_UNDEFINED;
    if (op.mpi_op() == MPI_OP_NULL || comm == MPI_COMM_NULL)
        return false;
    MPI_Comm_test_inter(comm, &inter);
    MPI_Comm_rank(comm, &rank);
    return root == (inter ? MPI_ROOT : rank);
}

template <class T> std::size_t ranks_of(const op<T> &op, MPI_Comm comm)
{
    int size = 1;
    if (op.mpi_op() != MPI_OP_NULL && comm != MPI_COMM_NULL)
        MPI_Comm_size(comm, &size);
    return static_cast<std::size_t>(size);
}

/* For a buffer that MPI ignores: MPICH refuses a null one at MPI_ROOT. */
inline const void *unread() noexcept
{
    return "";
}

/* MPI_IN_PLACE is a C cast, which would trip -Wold-style-cast at each use. */
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wold-style-cast"
inline const void *in_place() noexcept
{
    return MPI_IN_PLACE;
}
#pragma GCC diagnostic pop

} // namespace detail

/* ---- Collectives ----
 *
 * A range is anything of Ts with std::data and std::size: a vector, an array, a span. The forms
 * with one range work in place. If the op's function throws, every rank still finishes: that rank
 * rethrows the exception, and other ranks whose results are spoiled throw redop::error. */

template <class T, class Send, class Recv>
void allreduce(const Send &send, Recv &&recv, const op<T> &op, MPI_Comm comm)
{
    auto in = detail::view<const T>(send);
    auto out = detail::view<T>(recv);
    detail::sizes sizes{in.size, out.size, in.size == out.size,
                        "redop::allreduce: the sizes of send and recv must be equal"};
    detail::run_if_fits(op, in.size, sizes, [&](MPI_Count count) {
        return redop_allreduce(in.data, out.data, count, op.mpi_type(), op.get(), comm);
    });
}

template <class T, class Data> void allreduce(Data &&data, const op<T> &op, MPI_Comm comm)
{
    auto out = detail::view<T>(data);
    detail::access::run(op, [&] {
        return redop_allreduce(detail::in_place(), out.data, static_cast<MPI_Count>(out.size),
                               op.mpi_type(), op.get(), comm);
    });
}

/* Away from the root recv is not written, and may be empty. So may send at MPI_ROOT. */
template <class T, class Send, class Recv>
void reduce(const Send &send, Recv &&recv, const op<T> &op, int root, MPI_Comm comm)
{
    auto in = detail::view<const T>(send);
    auto out = detail::view<T>(recv);
    bool sends = root != MPI_ROOT && root != MPI_PROC_NULL;
    bool fits =
        in.size == out.size || !sends || (out.size == 0 && !detail::is_root(op, root, comm));
    detail::sizes sizes{in.size, out.size, fits,
                        "redop::reduce: the sizes of send and recv must be equal (or recv empty, "
                        "away from the root)"};
    const void *from = sends ? in.data : detail::unread();
    detail::run_if_fits(op, sends ? in.size : out.size, sizes, [&](MPI_Count count) {
        return redop_reduce(from, out.data, count, op.mpi_type(), op.get(), root, comm);
    });
}

/* Every rank calls this form. Only the root's data changes. */
template <class T, class Data> void reduce(Data &&data, const op<T> &op, int root, MPI_Comm comm)
{
    auto both = detail::view<T>(data);
    bool receives = detail::is_root(op, root, comm);
    const void *send = !receives          ? both.data
                       : root == MPI_ROOT ? detail::unread()
                                          : detail::in_place();
    detail::access::run(op, [&] {
        return redop_reduce(send, receives ? both.data : nullptr, static_cast<MPI_Count>(both.size),
                            op.mpi_type(), op.get(), root, comm);
    });
}

/* send has a block of recv's size for each rank. */
template <class T, class Send, class Recv>
void reduce_scatter_block(const Send &send, Recv &&recv, const op<T> &op, MPI_Comm comm)
{
    auto in = detail::view<const T>(send);
    auto out = detail::view<T>(recv);
    std::size_t ranks = detail::ranks_of(op, comm);
    bool fits = comm == MPI_COMM_NULL || (in.size % ranks == 0 && in.size / ranks == out.size);
    detail::sizes sizes{in.size, out.size, fits,
                        "redop::reduce_scatter_block: the size of send must be that of recv times "
                        "the number of ranks"};
    detail::run_if_fits(op, out.size, sizes, [&](MPI_Count count) {
        return redop_reduce_scatter_block(in.data, out.data, count, op.mpi_type(), op.get(), comm);
    });
}

/* data has one block for each rank, and this rank's result replaces the first. */
template <class T, class Data>
void reduce_scatter_block(Data &&data, const op<T> &op, MPI_Comm comm)
{
    auto both = detail::view<T>(data);
    std::size_t ranks = detail::ranks_of(op, comm), block = both.size / ranks;
    detail::sizes sizes{
        both.size, ranks, both.size % ranks == 0,
        "redop::reduce_scatter_block: the size of data must be a multiple of the number of ranks"};
    detail::run_if_fits(op, block, sizes, [&](MPI_Count count) {
        return redop_reduce_scatter_block(detail::in_place(), both.data, count, op.mpi_type(),
                                          op.get(), comm);
    });
}

/* inout[i] = function(in[i], inout[i]), on this rank alone. */
template <class T, class In, class InOut>
void reduce_local(const In &in, InOut &&inout, const op<T> &op)
{
    auto left = detail::view<const T>(in);
    auto right = detail::view<T>(inout);
    detail::sizes sizes{left.size, right.size, left.size == right.size,
                        "redop::reduce_local: the sizes of in and inout must be equal"};
    detail::run_if_fits(op, left.size, sizes, [&](MPI_Count count) {
        return redop_reduce_local(left.data, right.data, count, op.mpi_type(), op.get());
    });
}

} // namespace redop

#endif
