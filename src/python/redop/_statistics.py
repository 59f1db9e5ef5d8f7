"""Exact sums and quantiles over all ranks, and the inputs of the ready-made ops."""

import math
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import ArrayLike

from ._agreement import Checking, agree
from ._dtypes import Array, DType, as_array, conform, doubles
from ._loader import core
from ._op import digest
from ._ready import NanPolicy, checked_k
from ._structs import (
    ACCUMULATOR,
    DOT_ACCUMULATOR,
    INDEXED32,
    INDEXED64,
    MOMENTS,
    nan_code,
    order_code,
)

_INDEX = np.dtype(np.int64)
_SUM_TAG, _DOT_TAG = digest("exact_sum"), digest("exact_dot")


def _factors(x: ArrayLike, y: ArrayLike, user: str) -> tuple[Array, Array]:
    a, b = doubles(x, user), doubles(y, user)
    if a.shape != b.shape:
        raise ValueError(f"x has the shape {a.shape}, but y has {b.shape}")
    return a, b


def exact_sum(x: ArrayLike, comm: MPI.Comm = MPI.COMM_WORLD) -> float:
    """The true sum of all ranks' values, rounded once: the same for any ranks, split and order."""
    with Checking(comm):
        values = doubles(x, "exact_sum")
    agree(_SUM_TAG, "exact_sum", "float64", comm)
    return core.exact(values, 0, values.size, comm)


def exact_dot(x: ArrayLike, y: ArrayLike, comm: MPI.Comm = MPI.COMM_WORLD) -> float:
    """The true sum of all ranks' products `x * y`, rounded once."""
    with Checking(comm):
        a, b = _factors(x, y, "exact_dot")
    agree(_DOT_TAG, "exact_dot", "float64", comm)
    return core.exact(a, b, a.size, comm)


def quantiles(
    x: ArrayLike,
    q: ArrayLike,
    comm: MPI.Comm = MPI.COMM_WORLD,
    *,
    relative_error: float = 0.001,
    nan: NanPolicy = "propagate",
) -> Any:
    """Quantiles of all ranks' values, as np.quantile(all, q, method="lower") gives them.

    Each is within `relative_error` of its magnitude, and exact if that is 0.
    """
    with Checking(comm):
        values, fractions = doubles(x, "quantiles"), doubles(q, "quantiles")
        error, policy = float(relative_error), nan_code(nan)
        if not ((fractions >= 0) & (fractions <= 1)).all():
            raise ValueError(f"q is {q!r}, and must be from 0 to 1")
        if not 0 <= error < 1:
            raise ValueError(f"relative_error is {error}, and must be from 0 to below 1")
        answers = np.empty_like(fractions)
    details = f"relative_error={error} and nan={nan!r}"
    agree(digest("quantiles", details), "quantiles", details, comm)
    core.quantiles(values, values.size, fractions, fractions.size, error, policy, answers, comm)
    return answers[()]


def _totals(name: str, dtype: DType, a: Array, b: Array, axis: int | None) -> Array:
    a, b = (it.reshape(-1) if axis is None else np.moveaxis(it, axis, -1) for it in (a, b))
    totals = np.zeros(a.shape[:-1], dtype)
    a = np.ascontiguousarray(a)
    b = np.ascontiguousarray(b) if name == "dot" else a
    core.accumulate(name, totals, a, b, math.prod(a.shape[:-1]), a.shape[-1])
    return totals


def moments_of(x: ArrayLike, axis: int | None = None) -> Array:
    """This rank's input for `moments()`: a MOMENTS of all values, or of each line along `axis`."""
    values = doubles(x, "moments_of")
    return _totals("moments", MOMENTS, values, values, axis)


def accumulate(x: ArrayLike, y: ArrayLike | None = None, *, axis: int | None = None) -> Array:
    """This rank's input for `accumulator_sum()`: the sum of `x`, or of `x * y`, not yet rounded."""
    if y is not None:
        return _totals("dot", DOT_ACCUMULATOR, *_factors(x, y, "accumulate"), axis)
    values = doubles(x, "accumulate")
    return _totals("sum", ACCUMULATOR, values, values, axis)


def rounded(accumulators: ArrayLike) -> Any:
    """The float64 that is nearest to each accumulator's sum."""
    totals = as_array(accumulators)
    are_dots = totals.dtype.names == DOT_ACCUMULATOR.names
    totals = conform(totals, DOT_ACCUMULATOR if are_dots else ACCUMULATOR, "rounded")
    sums = np.empty(totals.shape)
    core.round_totals(are_dots, totals, sums, totals.size)
    return sums[()]


def indexed(values: ArrayLike, indices: ArrayLike) -> Array:
    """Pairs for `argmin` and `argmax`: INDEXED32 for float32, else INDEXED64. They broadcast."""
    numbers = as_array(values)
    is_narrow = numbers.dtype.kind == "f" and numbers.dtype.itemsize == 4
    numbers = numbers if is_narrow else doubles(numbers, "indexed")
    places = conform(as_array(indices, _INDEX), _INDEX, "indexed, for its indices,")
    shape = np.broadcast_shapes(numbers.shape, places.shape)
    pairs = np.zeros(shape, INDEXED32 if is_narrow else INDEXED64)
    pairs["value"], pairs["index"] = numbers, places
    return pairs


def select_top_k(
    values: ArrayLike, k: int, indices: ArrayLike = 0, *, largest: bool = True
) -> Array:
    """This rank's input for `top_k`: its best k values, as INDEXED64.

    `indices` has each value's index, or is the first one's. Unused entries have NO_INDEX.
    """
    numbers, best = doubles(values, "select_top_k"), np.zeros(checked_k(k), INDEXED64)
    places = conform(as_array(indices, _INDEX), _INDEX, "select_top_k, for its indices,")
    if places.ndim and places.shape != numbers.shape:
        raise ValueError(f"values has the shape {numbers.shape}, but indices has {places.shape}")
    each, first = (places, 0) if places.ndim else (0, int(places))
    core.select_top_k(len(best), order_code(largest), numbers, each, first, numbers.size, best)
    return best
