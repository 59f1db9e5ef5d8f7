"""Holds every reduction that is under way, whether or not the program still has its request."""

import atexit
import collections
import ctypes
import functools
import sys
import threading
import time
import warnings
from typing import Any

from mpi4py import MPI

from ._call import Call
from ._errors import MismatchError
from ._loader import core

_active: set["Pending"] = set()
# Their requests have died. That may happen on any thread, and inside MPI, so they end later.
dropped: collections.deque["Pending"] = collections.deque()
# Requests on which the ranks disagreed. MPI may never let go of their buffers.
_stuck: list[object] = []
_PATIENCE_SECONDS = 2.0


def abandon(request: object, buffers: object) -> None:
    """Ends a request that the other ranks' may not match, if it will end."""
    deadline = time.monotonic() + _PATIENCE_SECONDS
    try:
        while not core.test(request):
            if time.monotonic() > deadline:
                _stuck.append((request, buffers))
                return
            time.sleep(0)
    except Exception:
        return  # The disagreement is the cause, and is reported.


class Pending:
    """A C request and its buffers. A ballot is a request that must end first, with no objection."""

    def __init__(self, call: Call, request: object, ballot: Any = None) -> None:
        self.call: Call | None = call
        self.request, self._ballot = request, ballot
        self.lock = threading.Lock()
        self.result: Any = None
        self.error: BaseException | None = None
        self.persists = ballot is None

    @property
    def is_active(self) -> bool:
        return self in _active

    def activate(self) -> None:
        _watch_for_the_end()
        self.result = self.error = None
        _active.add(self)

    def _advance(self, waits: bool) -> bool:
        assert self.call
        if self._ballot is not None:
            if not _end(self._ballot.request, waits):
                return False
            ballot, self._ballot = self._ballot, None
            if objection := ballot.objection(self.call):
                abandon(self.request, self.call)
                raise MismatchError(objection)
        if not _end(self.request, waits):
            return False
        self.result = self.call.finish()
        return True

    def advance(self, waits: bool) -> bool:
        """True once it has its result or error."""
        if not self.lock.acquire(waits):
            return False
        try:
            if not self.is_active:
                return True
            try:
                if not self._advance(waits):
                    return False
            except Exception as error:
                self.error = error
            _active.remove(self)
            self.call = self.call if self.persists else None
            return True
        finally:
            self.lock.release()

    def retire(self, waits: bool) -> bool:
        """Ends one that the program will not ask about."""
        was_active = self.is_active
        if not self.advance(waits):
            return False
        if was_active and self.error:
            message = f"a request that was never waited for failed: {self.error!r}"
            warnings.warn(message, RuntimeWarning, stacklevel=1)
        return True


def _end(request: object, waits: bool) -> bool:
    if waits:
        core.wait(request)
    return waits or core.test(request)


def reap() -> None:
    """Each start looks at two, so the dropped ones cannot pile up."""
    for _ in range(min(len(dropped), 2)):
        try:
            pending = dropped.popleft()
        except IndexError:  # another thread took it
            return
        if pending.retire(waits=False):
            core.free_request(pending.request)
        else:
            dropped.append(pending)


def _finish_all(*unused: object) -> None:
    for pending in list(_active):
        pending.retire(waits=True)


def _at_exit(key: int) -> None:
    # The other ranks may never start what a crashed one did, and waiting would delay MPI's abort.
    if hasattr(sys, "last_value"):
        _stuck.extend(_active)
        _active.clear()
    if not MPI.Is_finalized():
        MPI.COMM_SELF.Delete_attr(key)
    # mpi4py calls MPI_Finalize after Python has freed its objects.
    ctypes.pythonapi.Py_IncRef(ctypes.py_object(list(_stuck)))


@functools.cache
def _watch_for_the_end() -> None:
    """Requests are completed in MPI.Finalize, or before Python ends, whichever comes first."""
    key = MPI.Comm.Create_keyval(delete_fn=_finish_all)
    MPI.COMM_SELF.Set_attr(key, True)
    atexit.register(_at_exit, key)
