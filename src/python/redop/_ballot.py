"""How the ranks of a nonblocking call agree: by a short allreduce that is started just before."""

import functools

import numpy as np
from mpi4py import MPI

from . import _pending
from ._builtin import from_mpi
from ._call import Call
from ._function import Function
from ._loader import core

_TAG, _NEGATED_TAG, _REFUSER, _COUNT, _SIZE, _ROOT, _COMMUTES = range(7)
_NOTHING = -(2**63)


@functools.cache
def _greatest() -> core.Handle:
    return from_mpi(MPI.MAX, np.dtype(np.int64))._handle


class Ballot:
    """The greatest of each of the ranks' votes."""

    def __init__(self, comm: MPI.Comm, call: Call | None, root: int) -> None:
        if call:
            tag = core.tag(call.handle, (root,), call.shape) >> 1
            size, commutes = call.op.dtype.itemsize, call.handle.commutes()
            votes = [tag, -tag, -1, call.count, size, root, commutes]
        else:
            votes = [_NOTHING] * 7
            votes[_REFUSER] = comm.rank
        self.votes = np.array(votes, np.int64)
        self.request = core.create_request(False, _greatest(), None, self.votes, 7, -1, comm)

    def objection(self, call: Call) -> str | None:
        tag, negated_tag, refuser = self.votes[:_COUNT].tolist()
        if refuser >= 0:
            return f"the ranks disagree: rank {refuser} refused its arguments"
        if tag != -negated_tag:
            return f"the ranks disagree on the op, dtype, shape or root: this one has {call}"
        return None


def refuse(comm: MPI.Comm) -> None:
    """Tells the other ranks, and matches the reduction that they have started, so that it ends."""
    ballot = Ballot(comm, None, 0)
    core.wait(ballot.request)
    count, size, root, commutes = ballot.votes[_COUNT:].tolist()
    if count == _NOTHING:
        return
    dtype = np.dtype(f"V{size}")
    call = Call(np.zeros(count, dtype), Function(lambda a, b: a, dtype, commutes, jit=False))
    if root in (-1, comm.rank):
        call.receive(None)
    call.settle()
    request = core.create_request(False, call.handle, call.send, call.recv, count, root, comm)
    _pending.abandon(request, call)
