"""What the library has to know of the elements of an op that the program supplies."""

import math
from collections.abc import Callable, Iterator

from mpi4py import MPI

from ._dtypes import DType, fields
from ._loader import core

Element = tuple[DType, int, int, bool]


def _runs(dtype: DType, offset: int) -> Iterator[tuple[int, int]]:
    base = dtype.base
    if base.names is None:
        yield offset, offset + dtype.itemsize
        return
    for i in range(math.prod(dtype.shape)):
        for _, part, at in fields(base):
            yield from _runs(part, offset + i * base.itemsize + at)


def _data_of(dtype: DType) -> list[list[int]]:
    """The stretches of an element that are not padding."""
    joined: list[list[int]] = []
    for start, end in sorted(_runs(dtype, 0)):
        if joined and start <= joined[-1][1]:
            joined[-1][1] = max(end, joined[-1][1])
        elif start < end:
            joined.append([start, end])
    return joined


def create(make: Callable[[Element], core.Handle], dtype: DType, commutes: bool) -> core.Handle:
    """Padding is left out of the op's datatype: in a view of some fields, it is the others."""
    runs = _data_of(dtype)
    if not runs:
        raise TypeError(f"the dtype {dtype} has no data")
    # Open MPI overruns a buffer for an op that commutes, if the data starts after byte 0.
    commutes = commutes and runs[0][0] == 0
    handle = make((dtype, dtype.itemsize, dtype.alignment, commutes))
    if runs != [[0, dtype.itemsize]]:
        lengths, starts = [end - start for start, end in runs], [start for start, _ in runs]
        data = MPI.BYTE.Create_hindexed(lengths, starts)
        whole = data.Create_resized(0, dtype.itemsize)
        try:
            handle.set_type(whole)
        finally:
            whole.Free()
            data.Free()
    return handle
