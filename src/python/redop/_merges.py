"""Reductions of values whose length differs from rank to rank, and from their result's."""

import functools
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np
from mpi4py import MPI
from numpy.typing import DTypeLike

from ._agreement import Checking, agree, checked_root
from ._dtypes import Array, DType, as_array, conform, native
from ._function import Parameters
from ._loader import core
from ._op import Merge
from ._structs import type_code

_ALL = -1


def _vector(x: Any, dtype: DType, user: str) -> Array:
    array = as_array(x, dtype.base)
    native(array.dtype)
    if array.size == 0 and array.shape[:1] == (0,):
        return np.empty(0, dtype)
    if array.ndim != 1 + len(dtype.shape) or array.shape[1:] != dtype.shape:
        wanted = ", ".join(["any length", *map(str, dtype.shape)])
        raise ValueError(f"{user} takes a shape of ({wanted}), not {array.shape}")
    return conform(array, dtype.base, user)


def _ascends(keys: Array) -> bool:
    return bool((keys[1:] > keys[:-1]).all())


def _typed(dtype: DType) -> Callable[[Any], Array]:
    return lambda raw: np.frombuffer(raw, dtype)


@functools.cache
def _set_op(name: str, dtype: DType) -> Merge:
    if dtype not in (np.int64, np.uint64):
        raise TypeError(f"{name} takes int64 or uint64, not {dtype}")

    def pack(x: Any) -> Array:
        ids = _vector(list(x) if isinstance(x, set | frozenset) else x, dtype, name)
        return ids if _ascends(ids) else np.unique(ids)

    return Merge(name, dtype, lambda: core.ready_made(name, type_code(dtype)), pack, _typed(dtype))


def union(dtype: DTypeLike = np.int64) -> Merge:
    """The ids that any rank has, in ascending order. A rank's may be in any order, and repeat."""
    return _set_op("union", native(dtype))


def intersection(dtype: DTypeLike = np.int64) -> Merge:
    """The ids that every rank has, in ascending order."""
    return _set_op("intersection", native(dtype))


def _pack_entries(entry: DType, x: Any) -> Array:
    if isinstance(x, Mapping):
        x = list(x.keys()), list(x.values())
    if isinstance(x, tuple) and len(x) == 2:
        indices = _vector(x[0], entry["index"], "sparse_sum, for its indices,")
        values = _vector(x[1], entry["value"], "sparse_sum, for its values,")
        if len(indices) != len(values):
            raise ValueError(f"there are {len(indices)} indices, but {len(values)} values")
        entries = np.empty(len(indices), entry)
        entries["index"], entries["value"] = indices, values
    elif isinstance(x, np.ndarray):
        entries = _vector(x, entry, "sparse_sum")
    else:
        raise TypeError(f"sparse_sum takes (indices, values), a dict, or an array of {entry}")
    if _ascends(entries["index"]):
        return entries
    entries = entries[np.argsort(entries["index"], kind="stable")]
    starts = np.unique(entries["index"], return_index=True)[1]
    summed: Array = entries[starts]
    summed["value"] = np.add.reduceat(entries["value"], starts)
    return summed


@functools.cache
def _sparse_sum(dtype: DType) -> Merge:
    if dtype not in (np.float64, np.int64):
        raise TypeError(f"sparse_sum takes float64 or int64, not {dtype}")
    entry = np.dtype([("index", np.int64), ("value", dtype)], align=True)
    make = functools.partial(core.ready_made, "sparse_sum", type_code(dtype))
    return Merge("sparse_sum", entry, make, functools.partial(_pack_entries, entry), _typed(entry))


def sparse_sum(dtype: DTypeLike = np.float64) -> Merge:
    """Adds sparse vectors of float64, or histograms of int64.

    A rank passes (indices, values), a dict, or an array like the result, which has the fields
    "index" and "value" and ascends by index. Indices may be in any order, and repeat.
    """
    return _sparse_sum(native(dtype))


def _pack_bytes(x: Any) -> Array:
    return np.frombuffer(memoryview(x).tobytes(), np.uint8)


class MergeFunction(Merge):
    """What `merge` makes of a function. Call it with the parameters to get an op that has them."""

    def __init__(self, function: Callable[..., Any], dtype: Any, flags: tuple[bool, bool]) -> None:
        parameters = Parameters(function)
        name, found = parameters.title, native(np.uint8 if dtype is bytes else dtype)
        pack: Any = _pack_bytes if dtype is bytes else lambda x: _vector(x, found, name)
        unpack: Any = bytes if dtype is bytes else _typed(found)

        def make(given: dict[str, Any]) -> core.Handle:
            def combine(a: bytearray, b: bytearray) -> Array:
                result: Array = pack(function(unpack(a), unpack(b), **given))
                return result.reshape(-1).view(np.uint8)

            return core.from_merge(combine, *flags)

        super().__init__(name, found, lambda: make(parameters.bind()), pack, unpack)
        self._parameters, self._make_with = parameters, make
        self.__wrapped__, self.__doc__ = function, function.__doc__

    def __call__(self, /, *values: Any, **named: Any) -> Merge:
        make = functools.partial(self._make_with, self._parameters.bind(*values, **named))
        return Merge(self._name, self.dtype, make, self._pack, self._unpack)


def merge(
    dtype: DTypeLike, *, commutes: bool = False, pure: bool = False
) -> Callable[[Callable[..., Any]], MergeFunction]:
    """Makes an op of `function(a, b, parameter, ...)`, whose operands and result have any length.

    They are one-dimensional arrays of `dtype`, or bytes if that is `bytes`. `a` comes from the
    lower ranks. `pure` says that the same operands give the same bytes on every rank.
    """
    return lambda function: MergeFunction(function, dtype, (commutes, pure))


def _reduce(x: Any, op: Merge, comm: MPI.Comm, root: int | None) -> Any:
    with Checking(comm):
        to = _ALL if root is None else checked_root(root, comm)
        if not isinstance(op, Merge):
            raise TypeError(
                f"op is {op!r}: pass redop.union(), redop.intersection(), redop.sparse_sum(), or "
                "a function that is decorated with @redop.merge(dtype)"
            )
        values, handle = op._pack(x), op._handle
    agree(op._tag ^ (to + 1), "allreducev" if root is None else f"reducev to {root}", op, comm)
    raw = core.merge(handle, values, to, comm)
    return None if raw is None else op._unpack(raw)


def allreducev(x: Any, op: Merge, comm: MPI.Comm = MPI.COMM_WORLD) -> Any:
    """Merges all ranks' `x`, of any lengths, and returns the result on every rank."""
    return _reduce(x, op, comm, None)


def reducev(x: Any, op: Merge, comm: MPI.Comm = MPI.COMM_WORLD, *, root: int = 0) -> Any:
    """As `allreducev`, for `root` alone. The other ranks get None."""
    return _reduce(x, op, comm, root)
