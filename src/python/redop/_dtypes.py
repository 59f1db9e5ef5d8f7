"""Turns what a caller passes into dense, aligned arrays in this machine's byte order."""

from collections.abc import Iterator
from typing import Any, TypeAlias

import numpy as np

Array: TypeAlias = np.ndarray[Any, Any]
DType: TypeAlias = np.dtype[Any]
DLPACK_HOSTS = (1, 3)  # plain and pinned


def native(dtype: Any) -> DType:
    """A dtype whose bytes mean the same in another process."""
    found: DType = np.dtype(dtype)
    if found.hasobject:
        raise TypeError(
            f"the dtype {found} holds Python objects, which cannot go to another rank: pass "
            "numbers that fit a NumPy type"
        )
    if found.itemsize == 0:
        raise TypeError(f"the dtype {found} has no bytes")
    return found.newbyteorder("=") if found.names or found.shape or not found.isnative else found


def fields(dtype: DType) -> Iterator[tuple[str, DType, int]]:
    """Each field's name, dtype and offset."""
    table: Any = dtype.fields
    return ((name, table[name][0], table[name][1]) for name in dtype.names or ())


def layout(dtype: DType, offsets: bool = True) -> object:
    """What a dtype's items hold, and where, apart from byte order."""
    if dtype.shape:
        return layout(dtype.base, offsets), dtype.shape
    if dtype.names is None:
        return dtype.str[1:]
    parts = [(name, layout(part, offsets), offsets and at) for name, part, at in fields(dtype)]
    return parts, offsets and dtype.itemsize


def are_alike(a: DType, b: DType) -> bool:
    """Whether a copy from one to the other keeps every value and name."""
    return a == b or layout(a, offsets=False) == layout(b, offsets=False)


def as_array(x: object, hint: DType | None = None) -> Array:
    """Python's own numbers and lists take the hinted dtype, if that keeps their values."""
    if type(x) is np.ndarray:
        return x
    if hasattr(x, "_mask") and isinstance(x, np.ma.MaskedArray):
        raise TypeError("a masked array's mask would be lost: pass x.filled(value)")
    if not isinstance(x, int | float | complex | list | tuple | range) or isinstance(x, np.generic):
        if hasattr(x, "__dlpack_device__") and x.__dlpack_device__()[0] not in DLPACK_HOSTS:
            raise TypeError("this takes host memory, not a device array: pass a copy")
        is_foreign = hasattr(x, "__dlpack__") and not hasattr(x, "__array__")
        return np.from_dlpack(x) if is_foreign else np.asarray(x)  # type: ignore[arg-type, unused-ignore]
    if hint is not None and hint.names:
        return np.array(x, hint)
    array = np.asarray(x)
    if hint is None or array.dtype == hint:
        return array
    if array.size == 0 or (hint.kind in "fc" and np.can_cast(array.dtype, hint, "same_kind")):
        return array.astype(hint)
    if hint.kind in "iu":
        # NumPy makes floats of integers on both sides of 2**63.
        items = np.array(x, object) if array.dtype.kind == "f" else array
        is_whole = array.dtype.kind in "iu" or all(isinstance(i, int) for i in items.flat)
        if is_whole:
            limits = np.iinfo(hint)
            if int(items.min()) < limits.min or int(items.max()) > limits.max:
                raise OverflowError(f"the values do not all fit the op's dtype, {hint}")
            return items.astype(hint)
    return array


def is_dense(array: Array) -> bool:
    flags = array.flags
    return flags.c_contiguous and flags.aligned


def conform(array: Array, dtype: DType, user: object) -> Array:
    """The array itself, or a copy if it is not dense or has to be converted."""
    given = array.dtype
    if given == dtype:
        return array if is_dense(array) else array.copy()
    widens = given.kind in "biufc" and dtype.kind in "iufc" and np.can_cast(given, dtype)
    if not widens and not are_alike(given, dtype):
        raise TypeError(f"{user} takes {dtype}, not {given}: convert the input with astype")
    return array.astype(dtype, order="C")


def doubles(x: object, user: str) -> Array:
    """The values as float64, none of which may change on the way."""
    array = as_array(x)
    converted = conform(array, np.dtype(np.float64), user)
    if array.dtype.kind in "iu" and array.dtype.itemsize == 8:
        large = np.abs(converted) >= 2.0**53
        if array[large].tolist() != converted[large].tolist():
            raise ValueError(f"{user} takes float64, which cannot hold these integers exactly")
    return converted
