/* Blocking collectives.
 *
 * An op is a redop::op<T>, a redop_op * or an MPI_Op. A buffer is one value, or anything with
 * std::data and std::size: a vector, an array, a span. The forms with one buffer work in place.
 *
 * If the op's function throws, every rank still finishes: that rank rethrows the exception, and
 * other ranks whose results are spoiled throw redop::error. */
#ifndef REDOP_COLLECTIVES_HPP
#define REDOP_COLLECTIVES_HPP

#include "detail/call.hpp"

#include <cstddef>
#include <type_traits>
#include <utility>
#include <vector>

namespace redop
{

namespace detail
{

using rootless = decltype(redop_allreduce);

inline void run(call &call, rootless *collective, operands given, MPI_Comm comm)
{
    call.run(given.size, [&](MPI_Count count) {
        return collective(given.send, given.recv, count, call.type, call.op, comm);
    });
}

inline void run_reduce(call &call, operands given, int root, MPI_Comm comm)
{
    call.run(given.size, [&](MPI_Count count) {
        return redop_reduce(given.send, given.recv, count, call.type, call.op, root, comm);
    });
}

template <class Send, class Recv, class Op>
void run(const char *name, rootless *collective, const Send &send, Recv &&recv, const Op &op,
         MPI_Comm comm)
{
    using T = element<Op, Recv>;
    call call(name, tag<T>(), op);
    run(call, collective,
        of_equal_size(call, view<const T>(send), view<T>(std::forward<Recv>(recv))), comm);
}

template <class Data, class Op>
void run_in_place(const char *name, rootless *collective, Data &&data, const Op &op, MPI_Comm comm)
{
    using T = element<Op, Data>;
    call call(name, tag<T>(), op);
    run(call, collective, in_place(view<T>(std::forward<Data>(data))), comm);
}

/* given.size is the input's. In place, there is no recv_size. */
template <class Counts>
void run_scatter(call &call, operands given, const std::size_t *recv_size, const Counts &counts,
                 MPI_Comm comm)
{
    std::size_t ranks = call.ask(MPI_Comm_size, comm, 0), rank = call.ask(MPI_Comm_rank, comm, 0);
    std::size_t total = 0, own = 0;
    std::vector<MPI_Count> elements;
    for (auto count : counts) {
        static_assert(std::is_integral_v<decltype(count)>, "redop: counts must be integers");
        auto size = static_cast<std::size_t>(count);
        call.require(size <= given.size, "counts[%zu] is negative, or over the input's size, %zu",
                     elements.size(), given.size);
        own = elements.size() == rank ? size : own;
        total += size;
        elements.push_back(call.count(size));
    }
    if (comm != MPI_COMM_NULL) {
        call.require(elements.size() == ranks, "there are %zu counts for %zu ranks",
                     elements.size(), ranks);
        call.require(total == given.size, "the counts add up to %zu, but the input's size is %zu",
                     total, given.size);
        if (recv_size)
            call.require(own == *recv_size, "this rank's count is %zu, but the size of recv is %zu",
                         own, *recv_size);
    }
    call.run(0, [&](MPI_Count verdict) {
        return redop_reduce_scatter(given.send, given.recv, verdict < 0 ? nullptr : elements.data(),
                                    call.type, call.op, comm);
    });
}

} // namespace detail

template <class Send, class Recv, class Op>
void allreduce(const Send &send, Recv &&recv, const Op &op, MPI_Comm comm)
{
    detail::run("redop::allreduce", redop_allreduce, send, std::forward<Recv>(recv), op, comm);
}

template <class Data, class Op> void allreduce(Data &&data, const Op &op, MPI_Comm comm)
{
    detail::run_in_place("redop::allreduce", redop_allreduce, std::forward<Data>(data), op, comm);
}

template <class Send, class Recv, class Op>
void scan(const Send &send, Recv &&recv, const Op &op, MPI_Comm comm)
{
    detail::run("redop::scan", redop_scan, send, std::forward<Recv>(recv), op, comm);
}

template <class Data, class Op> void scan(Data &&data, const Op &op, MPI_Comm comm)
{
    detail::run_in_place("redop::scan", redop_scan, std::forward<Data>(data), op, comm);
}

/* The first rank's recv, or data, is not written. */
template <class Send, class Recv, class Op>
void exscan(const Send &send, Recv &&recv, const Op &op, MPI_Comm comm)
{
    detail::run("redop::exscan", redop_exscan, send, std::forward<Recv>(recv), op, comm);
}

template <class Data, class Op> void exscan(Data &&data, const Op &op, MPI_Comm comm)
{
    detail::run_in_place("redop::exscan", redop_exscan, std::forward<Data>(data), op, comm);
}

/* Away from the root recv is not written, and may be empty. So may send at MPI_ROOT. */
template <class Send, class Recv, class Op>
void reduce(const Send &send, Recv &&recv, const Op &op, int root, MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::reduce", detail::tag<T>(), op);
    auto in = detail::view<const T>(send);
    auto out = detail::view<T>(std::forward<Recv>(recv));
    detail::run_reduce(call, detail::to_root(call, in, out, root, comm), root, comm);
}

/* Every rank calls this form. Only the root's data changes. */
template <class Data, class Op> void reduce(Data &&data, const Op &op, int root, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::reduce", detail::tag<T>(), op);
    auto both = detail::view<T>(std::forward<Data>(data));
    detail::run_reduce(call, detail::to_root(call, both, root, comm), root, comm);
}

/* send has a block of recv's size for each rank. */
template <class Send, class Recv, class Op>
void reduce_scatter_block(const Send &send, Recv &&recv, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::reduce_scatter_block", detail::tag<T>(), op);
    auto in = detail::view<const T>(send);
    auto out = detail::view<T>(std::forward<Recv>(recv));
    std::size_t ranks = call.ask(MPI_Comm_size, comm, 1);
    call.require(comm == MPI_COMM_NULL || (in.size % ranks == 0 && in.size / ranks == out.size),
                 "the size of send must be that of recv times the number of ranks, but they are "
                 "%zu and %zu",
                 in.size, out.size);
    detail::run(call, redop_reduce_scatter_block, {in.data, out.data, out.size}, comm);
}

/* data has one block for each rank, and this rank's result replaces the first. */
template <class Data, class Op> void reduce_scatter_block(Data &&data, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::reduce_scatter_block", detail::tag<T>(), op);
    auto both = detail::view<T>(std::forward<Data>(data));
    std::size_t ranks = call.ask(MPI_Comm_size, comm, 1);
    call.require(both.size % ranks == 0,
                 "the size of data must be a multiple of the number of ranks, but they are %zu "
                 "and %zu",
                 both.size, ranks);
    detail::run(call, redop_reduce_scatter_block,
                {detail::in_place(), both.data, both.size / ranks}, comm);
}

/* counts is a range of integers: the size of each rank's recv. They add up to the size of send. */
template <class Send, class Recv, class Counts, class Op>
void reduce_scatter(const Send &send, Recv &&recv, const Counts &counts, const Op &op,
                    MPI_Comm comm)
{
    using T = detail::element<Op, Recv>;
    detail::call call("redop::reduce_scatter", detail::tag<T>(), op);
    auto in = detail::view<const T>(send);
    auto out = detail::view<T>(std::forward<Recv>(recv));
    detail::run_scatter(call, {in.data, out.data, in.size}, &out.size, counts, comm);
}

/* This rank's result replaces the start of data. */
template <class Data, class Counts, class Op>
void reduce_scatter(Data &&data, const Counts &counts, const Op &op, MPI_Comm comm)
{
    using T = detail::element<Op, Data>;
    detail::call call("redop::reduce_scatter", detail::tag<T>(), op);
    auto both = detail::view<T>(std::forward<Data>(data));
    detail::run_scatter(call, detail::in_place(both), nullptr, counts, comm);
}

/* inout[i] = function(in[i], inout[i]), on this rank alone. */
template <class In, class InOut, class Op>
void reduce_local(const In &in, InOut &&inout, const Op &op)
{
    using T = detail::element<Op, InOut>;
    detail::call call("redop::reduce_local", detail::tag<T>(), op);
    auto given = detail::of_equal_size(call, detail::view<const T>(in),
                                       detail::view<T>(std::forward<InOut>(inout)));
    call.run(given.size, [&](MPI_Count count) {
        return redop_reduce_local(given.send, given.recv, count, call.type, call.op);
    });
}

} // namespace redop

#endif
