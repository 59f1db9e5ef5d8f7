"""Nonblocking and persistent reductions."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from mpi4py import MPI

from . import _ballot, _pending
from ._agreement import Checking, agree, check_comm, checked_root
from ._call import Call, OpLike
from ._errors import Error
from ._loader import core

_ALL = -1
_PERSISTENT = 5  # beside the kinds of the blocking calls


class Request:
    """A reduction that is under way. Leave its arrays alone until it is complete.

    It keeps its arrays and op alive. If it is dropped, the reduction still runs to its end.
    """

    def __init__(self, pending: _pending.Pending) -> None:
        self._pending = pending
        self._dropped = _pending.dropped

    def wait(self) -> Any:
        """Returns or raises what the blocking call would have. It may be called again."""
        self._pending.advance(waits=True)
        if self._pending.error is not None:
            raise self._pending.error
        return self._pending.result

    def test(self) -> bool:
        """Makes progress, and says whether `wait` would return at once. It raises as that does."""
        is_done = self._pending.advance(waits=False)
        if is_done:
            self.wait()
        return is_done

    def __del__(self) -> None:
        if self._pending.call is not None:
            self._dropped.append(self._pending)


class PersistentRequest(Request):
    """A reduction that can be started any number of times. Every `wait` returns the same array."""

    def start(self) -> "PersistentRequest":
        """Starts a reduction of what the input holds now, and returns this request."""
        pending = self._pending
        with pending.lock:
            if pending.is_active:
                error = Error("the request is active: wait for it first")
                error.code = 2
                raise error
            assert pending.call
            pending.call.read_again()
            core.start(pending.request)
            pending.activate()
        return self


def waitall(requests: Iterable[Request]) -> list[Any]:
    """Completes all the requests. Then it returns their results, or raises the first failure."""
    every = list(requests)
    for request in every:
        request._pending.advance(waits=True)
    return [request.wait() for request in every]


def _prepare(x: Any, op: OpLike, comm: MPI.Comm, root: int | None, out: Any) -> tuple[Call, int]:
    to = _ALL if root is None else checked_root(root, comm)
    call = Call(x, op)
    if root is None or to == comm.rank:
        call.receive(out)
    call.settle()
    return call, to


def _start(x: Any, op: OpLike, comm: MPI.Comm, root: int | None, out: Any) -> Request:
    check_comm(comm)
    _pending.reap()
    try:
        call, to = _prepare(x, op, comm, root, out)
    except Exception:
        _ballot.refuse(comm)
        raise
    ballot = _ballot.Ballot(comm, call, to)
    try:
        request = core.create_request(
            False, call.handle, call.send, call.recv, call.count, to, comm
        )
    except Exception:
        _pending.abandon(ballot.request, ballot)
        raise
    pending = _pending.Pending(call, request, ballot)
    pending.activate()
    return Request(pending)


def iallreduce(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, out: Any = None
) -> Request:
    """Starts an `allreduce`. The request's `wait` returns the result."""
    return _start(x, op, comm, None, out)


def ireduce(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, root: int = 0, out: Any = None
) -> Request:
    """Starts a `reduce`. The request's `wait` returns the result on `root`, and None elsewhere."""
    return _start(x, op, comm, root, out)


def _init(x: Any, op: OpLike, comm: MPI.Comm, root: int | None, out: Any) -> PersistentRequest:
    with Checking(comm):
        _pending.reap()
        if isinstance(x, int | float | complex | list | tuple | range | np.generic):
            raise TypeError(f"each start reads x anew, so it must be an array, not {type(x)}")
        call, to = _prepare(x, op, comm, root, out)
    name = "allreduce_init" if root is None else f"reduce_init to {root}"
    agree(core.tag(call.handle, (_PERSISTENT, to), call.shape), name, call, comm)
    request = core.create_request(True, call.handle, call.send, call.recv, call.count, to, comm)
    return PersistentRequest(_pending.Pending(call, request))


def allreduce_init(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, out: Any = None
) -> PersistentRequest:
    """Collective. Prepares an `allreduce` of the array `x`, which `start` then starts."""
    return _init(x, op, comm, None, out)


def reduce_init(
    x: Any, op: OpLike = MPI.SUM, comm: MPI.Comm = MPI.COMM_WORLD, *, root: int = 0, out: Any = None
) -> PersistentRequest:
    """Collective. Prepares a `reduce` of the array `x`, which `start` then starts."""
    return _init(x, op, comm, root, out)
