"""redop's exceptions, and the way of an op's exception from MPI's progress to its caller."""

import itertools
import re
import traceback


class Error(RuntimeError):
    """A failure in redop. `code` is one of the C library's REDOP_ERR_* values."""

    code = 0


class OpError(Error):
    """The op failed on another rank, so this one has no result."""

    code = 7


class MismatchError(Error):
    """The ranks disagree about a collective, or one of them refused its arguments."""

    code = 9


_CLASSES: dict[int, type[Exception]] = {
    1: ValueError,
    3: MemoryError,
    6: TypeError,
    OpError.code: OpError,
    MismatchError.code: MismatchError,
}
# An op may fail again before its call ends, and nobody asks for the later exceptions.
_MOST_KEPT = 256
_MESSAGE_BYTES = 3500
_kept: dict[int, BaseException] = {}
_serials = itertools.count()


def keep(error: BaseException) -> bytes:
    """The library's message for an op's exception. In mpi4py's own calls it is printed."""
    serial = next(_serials)
    _kept[serial] = error
    _kept.pop(serial - _MOST_KEPT, None)
    text = "".join(traceback.format_exception(error)).encode(errors="replace")
    return b"Python exception %d\n%s" % (serial, text[-_MESSAGE_BYTES:])


def from_code(code: int, message: bytes) -> BaseException:
    """The exception to raise for a failure of the library's."""
    found = re.search(rb"Python exception (\d+)\n", message) if code == OpError.code else None
    if found and (own := _kept.pop(int(found[1]), None)) is not None:
        return own
    error = _CLASSES.get(code, Error)(message.decode(errors="replace"))
    if isinstance(error, Error):
        error.code = code
    return error
