"""The ready-made ops for elements of a fixed size. All commute, and can run on a GPU."""

import functools
import operator
from typing import Literal

import numpy as np
from numpy.typing import DTypeLike

from ._dtypes import DType, native
from ._loader import core
from ._op import Op
from ._record import maker_for_all
from ._structs import (
    ACCUMULATOR,
    BFLOAT16,
    DOT_ACCUMULATOR,
    INDEXED32,
    INDEXED64,
    MOMENTS,
    nan_code,
    order_code,
    type_code,
)

NanPolicy = Literal["propagate", "ignore"]
_MOST_K = 1 << 20


@functools.lru_cache(64)
def _ready(name: str, details: str, dtype: DType, *codes: int) -> Op:
    make = functools.partial(core.ready_made, name, *codes)
    return Op(f"{name}({details})", dtype, make, make)


def _ordering(name: str, dtype: DTypeLike, nan: str) -> Op:
    found = native(dtype)
    value = found["value"] if found in (INDEXED32, INDEXED64) and name.startswith("arg") else found
    if value not in (np.float32, np.float64):
        raise TypeError(f"{name} takes float32 or float64, not {found}")
    if name.startswith("arg"):
        found = INDEXED32 if value == np.float32 else INDEXED64
    return _ready(name, f"nan={nan!r}", found, type_code(value), nan_code(nan))


def minimum(dtype: DTypeLike = np.float64, *, nan: NanPolicy = "propagate") -> Op:
    """The least float32 or float64, with -0 below +0."""
    return _ordering("minimum", dtype, nan)


def maximum(dtype: DTypeLike = np.float64, *, nan: NanPolicy = "propagate") -> Op:
    """The greatest float32 or float64, with -0 below +0."""
    return _ordering("maximum", dtype, nan)


def argmin(dtype: DTypeLike = np.float64, *, nan: NanPolicy = "propagate") -> Op:
    """The least value with its index, for arrays from `indexed`. Ties go to the lower index."""
    return _ordering("argmin", dtype, nan)


def argmax(dtype: DTypeLike = np.float64, *, nan: NanPolicy = "propagate") -> Op:
    """The greatest value with its index, for arrays from `indexed`. Ties go to the lower index."""
    return _ordering("argmax", dtype, nan)


def checked_k(k: int) -> int:
    if not 1 <= operator.index(k) <= _MOST_K:
        raise ValueError(f"k is {k}, and must be from 1 to {_MOST_K}")
    return operator.index(k)


def top_k(k: int, *, largest: bool = True) -> Op:
    """The best k entries of lists from `select_top_k`, which lie along the last axis."""
    k = checked_k(k)
    lists = np.dtype((INDEXED64, (k,)))
    return _ready("top_k", f"{k}, largest={bool(largest)}", lists, k, order_code(largest))


def moments() -> Op:
    """The count, mean, variance, minimum and maximum, for arrays from `moments_of`."""
    return _ready("moments", "", MOMENTS)


def float16_sum() -> Op:
    """The sum of float16. MPI.SUM is this op on such an array."""
    return _ready("float16_sum", "", np.dtype(np.float16))


def bfloat16_sum(dtype: DTypeLike = np.uint16) -> Op:
    """The sum of bfloat16: of its bits in uint16, or of a dtype of that name, as ml_dtypes has."""
    found = native(dtype)
    if found not in (np.uint16, BFLOAT16) and found.name != "bfloat16":
        raise TypeError(f"bfloat16_sum takes uint16 or bfloat16, not {found}")
    return _ready("bfloat16_sum", "", found)


@functools.cache
def accumulator_sum(*, dot: bool = False) -> Op:
    """Adds exact sums from `accumulate`, or with `dot` exact dot products, with no rounding."""
    dtype = DOT_ACCUMULATOR if dot else ACCUMULATOR
    make = maker_for_all(dtype, "sum")
    assert make
    return Op("accumulator_sum()", dtype, make, make)
