"""Arrays that the node's other ranks read in place."""

import math
import operator
from collections.abc import Iterable

import numpy as np
from numpy.typing import DTypeLike

from ._dtypes import Array, native
from ._loader import core


def empty(shape: int | Iterable[int], dtype: DTypeLike = np.float64) -> Array:
    """As np.empty, in memory that a reduction need not copy. It is not collective."""
    lengths = tuple(map(operator.index, shape if isinstance(shape, Iterable) else [shape]))
    if any(length < 0 for length in lengths):
        raise ValueError(f"the shape {lengths} has a negative length")
    memory = core.allocate(math.prod(lengths) * native(dtype).itemsize)
    return np.ndarray(lengths, np.dtype(dtype), memory)


def zeros(shape: int | Iterable[int], dtype: DTypeLike = np.float64) -> Array:
    """As np.zeros, in memory that a reduction need not copy. It is not collective."""
    array = empty(shape, dtype)
    assert isinstance(array.base, np.ndarray)
    array.base.fill(0)
    return array
