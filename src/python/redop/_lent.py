"""The MPI.Op and MPI.Datatype that an op lends to mpi4py's own calls."""

import gc

from mpi4py import MPI

from ._loader import core

# Open MPI does not hold the op of a persistent request, and nor does mpi4py. So there, an op that
# was lent ends only at a time when no such request exists. Looking is slow, and so is done seldom.
_MAY_DANGLE = MPI.get_vendor()[0] == "Open MPI" and hasattr(MPI.Comm, "Allreduce_init")
_BATCH = 256
_held: list[core.Handle] = []


def _hold(handle: core.Handle) -> None:
    count = len(_held)
    is_due = count >= _BATCH and count & (count - 1) == 0
    if is_due and not any(issubclass(type(it), MPI.Prequest) and it for it in gc.get_objects()):
        del _held[:count]
    _held.append(handle)


class LentOp(MPI.Op):
    """Keeps its op alive. Free is not needed, and does nothing."""

    _owner: core.Handle

    def Free(self) -> None:
        pass

    free = Free

    def __del__(self) -> None:
        if _MAY_DANGLE and hasattr(self, "_owner"):
            _hold(self._owner)


class LentDatatype(MPI.Datatype):
    """Keeps its op alive. Free is not needed, and does nothing."""

    _owner: core.Handle

    def Free(self) -> None:
        pass

    free = Free


def lend_op(handle: core.Handle) -> MPI.Op:
    lent = LentOp(handle.mpi_op())
    lent._owner = handle
    return lent


def lend_datatype(handle: core.Handle) -> MPI.Datatype:
    lent = LentDatatype(handle.mpi_type())
    lent._owner = handle
    return lent
