"""The blocking collectives for arrays of one shape."""

import functools
import operator
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np
from mpi4py import MPI

from ._agreement import Checking, agree, checked_root, explain
from ._call import Call, OpLike
from ._loader import core

_REDUCE, _SCAN, _EXSCAN, _SCATTER = range(1, 5)


def allreduce(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, out: Any = None
) -> Any:
    """Combines all ranks' `x`, element by element, and returns the result on every rank.

    `op` is an MPI.Op, a binary ufunc, or one of redop's ops. The result is a new array, or `out`,
    which may be `x` itself. Ranks must agree on the op, dtype and shape, but not on the layout.
    """
    with Checking(comm):
        call = Call(x, op)
        call.receive(out)
        call.settle()
    tag = core.tag(call.handle, (), call.shape)
    if not core.allreduce(tag, call.handle, call.send, call.recv, call.count, comm):
        explain(f"called allreduce with {call}", comm)
    return call.finish()


def _explain_allreduce(x: Any, op: OpLike, comm: MPI.Comm) -> NoReturn:
    explain(f"called allreduce with {Call(x, op)}", comm)


if not TYPE_CHECKING:
    allreduce = functools.update_wrapper(core.shortcut(allreduce, _explain_allreduce), allreduce)


def reduce(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, root: int = 0, out: Any = None
) -> Any:
    """As `allreduce`, for `root` alone. The other ranks get None, and their `out` is not used."""
    with Checking(comm):
        root = checked_root(root, comm)
        call = Call(x, op)
        if comm.rank == root:
            call.receive(out)
        call.settle()
    agree(core.tag(call.handle, (_REDUCE, root), call.shape), f"reduce to {root}", call, comm)
    core.run("reduce", call.handle, call.send, call.recv, call.count, root, comm)
    return call.finish()


def _scan(name: str, kind: int, x: Any, op: OpLike, comm: MPI.Comm, out: Any) -> Any:
    with Checking(comm):
        call = Call(x, op)
        if kind == _SCAN or comm.rank > 0:
            call.receive(out)
        call.settle()
    agree(core.tag(call.handle, (kind,), call.shape), name, call, comm)
    core.run(name, call.handle, call.send, call.recv, call.count, 0, comm)
    return call.finish()


def scan(x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, out: Any = None) -> Any:
    """Combines the `x` of the ranks up to and including this one."""
    return _scan("scan", _SCAN, x, op, comm, out)


def exscan(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, out: Any = None
) -> Any:
    """Combines the `x` of the ranks before this one. Rank 0 gets None, and keeps its `out`."""
    return _scan("exscan", _EXSCAN, x, op, comm, out)


def _shares(call: Call, counts: Sequence[int] | None, ranks: int, evenly: bool) -> list[int]:
    if len(call.shape) <= len(call.op.dtype.shape):
        raise ValueError("x is one element, so it has no first axis to cut")
    rows = call.shape[0]
    if counts is None:
        if evenly and rows % ranks:
            raise ValueError(f"{rows} rows do not divide among {ranks} ranks: use reduce_scatter")
        return [rows // ranks + (rank < rows % ranks) for rank in range(ranks)]
    shares = [operator.index(count) for count in counts]
    if len(shares) != ranks or min(shares) < 0 or sum(shares) != rows:
        raise ValueError(f"counts is {shares}, which does not deal {rows} rows to {ranks} ranks")
    return shares


def _scatter(
    x: Any, op: OpLike, comm: MPI.Comm, counts: Sequence[int] | None, out: Any, evenly: bool
) -> Any:
    with Checking(comm):
        call = Call(x, op)
        shares = _shares(call, counts, comm.size, evenly)
        first = sum(shares[: comm.rank])
        call.receive(out, slice(first, first + shares[comm.rank]))
        call.settle()
        elements = np.array(shares, np.int64) * (call.count // max(call.shape[0], 1))
    tag = core.tag(call.handle, (_SCATTER, *shares), call.shape)
    agree(tag, "reduce_scatter" if counts is None else f"reduce_scatter by {shares}", call, comm)
    uneven = elements if len(set(shares)) > 1 else 0
    core.run("reduce_scatter", call.handle, call.send, call.recv, elements[0], 0, comm, uneven)
    return call.finish()


def reduce_scatter(
    x: Any,
    op: OpLike = MPI.SUM,
    comm: MPI.Comm = MPI.COMM_WORLD,
    *,
    counts: Sequence[int] | None = None,
    out: Any = None,
) -> Any:
    """Combines all ranks' `x`, and returns this rank's rows of the result.

    `counts` has each rank's number of rows. By default they are cut as by np.array_split.
    """
    return _scatter(x, op, comm, counts, out, evenly=False)


def reduce_scatter_block(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, out: Any = None
) -> Any:
    """As `reduce_scatter`, for rows that divide evenly among the ranks."""
    return _scatter(x, op, comm, None, out, evenly=True)


def reduce_local(a: Any, b: Any, op: OpLike = MPI.SUM) -> Any:
    """Sets the array `b` to `a (op) b` on this rank alone, and returns it."""
    call = Call(a, op)
    call.receive(b)
    call.settle(updates=True)
    core.run("reduce_local", call.handle, call.send, call.recv, call.count, 0, MPI.COMM_SELF)
    return call.finish()
