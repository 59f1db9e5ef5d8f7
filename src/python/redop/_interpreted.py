"""Runs an op's function without Numba: on whole arrays if it can, and else on each element."""

import functools
import types
from collections.abc import Callable
from typing import Any

import numpy as np

from ._dtypes import Array, DType, fields

# Results on arrays are compared with those on single elements, until this many have been.
_SAMPLES, _SAMPLES_PER_CALL = 64, 8


def _choosing(builtin: Callable[..., Any], beats: np.ufunc) -> Callable[..., Any]:
    def choose(*values: Any, **options: Any) -> Any:
        if options or len(values) < 2 or not any(isinstance(v, np.ndarray) for v in values):
            return builtin(*values, **options)
        return functools.reduce(lambda best, v: np.where(beats(v, best), v, best), values)

    return choose


_FOR_ARRAYS = {"min": _choosing(min, np.less), "max": _choosing(max, np.greater)}


def _for_arrays(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function, with a min and max that take arrays."""
    if not isinstance(function, types.FunctionType):
        return function
    if not _FOR_ARRAYS.keys() & set(function.__code__.co_names):
        return function
    names = _FOR_ARRAYS | function.__globals__
    copy = types.FunctionType(
        function.__code__, names, function.__name__, function.__defaults__, function.__closure__
    )
    copy.__kwdefaults__ = function.__kwdefaults__
    return copy


def check_kind(given: DType, dtype: DType) -> None:
    """Refuses a result that would lose its fraction or its imaginary part."""
    ranks = {"b": 0, "i": 1, "u": 1, "f": 2, "c": 3}
    if given.kind in ranks and dtype.kind in ranks:
        fits = ranks[given.kind] <= ranks[dtype.kind]
    else:
        fits = given.names == dtype.names and np.can_cast(given, dtype, "same_kind")
    if not fits:
        raise TypeError(f"the op's function returned {given}, but its dtype is {dtype}")


def _store(target: Array, value: Any) -> None:
    names = target.dtype.names
    if value is None:
        raise TypeError("the op's function returned None: it must return the result")
    if names and isinstance(value, tuple) and len(value) == len(names):
        for name, part in zip(names, value, strict=True):
            _store(target[name], part)
        return
    array = np.asarray(value)
    if array.shape != target.shape:
        raise ValueError(f"the op's function returned the shape {array.shape}, not {target.shape}")
    if array.dtype != target.dtype:
        check_kind(array.dtype, target.dtype)
    target[...] = array


def _are_close(a: Array, b: Array) -> bool:
    """NumPy rounds arrays and scalars differently."""
    if a.dtype.names:
        return all(_are_close(a[name], b[name]) for name in a.dtype.names)
    if a.dtype.kind in "fc":
        return bool(np.allclose(a, b, rtol=1e-3, atol=0, equal_nan=True))
    return a.tobytes() == b.tobytes()


def _has_axes(dtype: DType) -> bool:
    return bool(dtype.shape) or any(_has_axes(part) for _, part, _ in fields(dtype))


class Interpreted:
    """The library's callback. Its operands are copies, so the function may change or keep them."""

    def __init__(
        self, function: Callable[..., Any], dtype: DType, parameters: dict[str, Any]
    ) -> None:
        self._dtype = dtype
        self._on_one = functools.partial(function, **parameters)
        self._on_all = functools.partial(_for_arrays(function), **parameters)
        # An index or axis in the function would mean something else on a run of such elements.
        self._takes_arrays = not _has_axes(dtype)
        self._samples = 0

    def __call__(self, left: bytearray, right: bytearray) -> Array:
        a, b = np.frombuffer(left, self._dtype), np.frombuffer(right, self._dtype)
        out = np.zeros(len(a), self._dtype)
        if not self._takes_arrays:
            self._each(a, b, out)
        elif self._samples >= _SAMPLES:
            self._all(a, b, out)
        else:
            self._try_all(a, b, out)
        return out.reshape(-1).view(np.uint8)

    def _each(self, a: Array, b: Array, out: Array) -> None:
        for i in range(len(out)):
            _store(out[i, ...], self._on_one(a[i], b[i]))

    def _all(self, a: Array, b: Array, out: Array) -> None:
        try:
            _store(out, self._on_all(a.copy(), b.copy()))
        except (TypeError, ValueError, IndexError, AttributeError):
            # If the fault is not the arrays', this raises it again.
            self._each(a, b, out)
            self._takes_arrays = False

    def _try_all(self, a: Array, b: Array, out: Array) -> None:
        self._all(a, b, out)
        if not self._takes_arrays or len(out) == 1:
            return
        picked = np.linspace(0, len(out) - 1, min(len(out), _SAMPLES_PER_CALL), dtype=int)
        self._samples += len(picked)
        singly = np.zeros_like(out[picked])
        try:
            with np.errstate(all="ignore"):
                self._each(a[picked], b[picked], singly)
        except (TypeError, ValueError, IndexError, AttributeError):
            return  # It was written for arrays alone.
        if not _are_close(out[picked], singly):
            self._takes_arrays = False
            self._each(a, b, out)
