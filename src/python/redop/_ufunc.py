"""A NumPy ufunc as an op, through its own inner loop."""

import functools

import numpy as np

from . import _kernel
from ._dtypes import DType
from ._loader import core
from ._op import Op
from ._record import maker_for_all

_LOGICAL = (np.logical_and, np.logical_or, np.logical_xor)
# Those that commute, each with the record's rule that does the same on a GPU.
_COMMUTING: dict[np.ufunc, str] = {
    np.add: "sum",
    np.multiply: "prod",
    np.minimum: "min",
    np.maximum: "max",
    np.bitwise_and: "bitand",
    np.bitwise_or: "bitor",
    np.logical_and: "and",
    np.logical_or: "or",
    **dict.fromkeys((np.fmin, np.fmax, np.logaddexp, np.logaddexp2, np.hypot), ""),
    **dict.fromkeys((np.gcd, np.lcm, np.bitwise_xor, np.logical_xor), ""),
}


def _result_of(ufunc: np.ufunc, dtype: DType) -> DType:
    nothing = np.empty(0, dtype)
    result: DType = ufunc(nothing, nothing).dtype
    return result


def _make(ufunc: np.ufunc, dtype: DType, element: _kernel.Element) -> core.Handle:
    types, wanted = ufunc.types, f"{dtype.char * 2}->{dtype.char}"
    has_loop = dtype.kind in "biufcmM" and wanted in types
    handle = core.from_ufunc(ufunc, types.index(wanted), element) if has_loop else None
    # The loop for another package's dtype can be reached only through Python.
    return handle or core.from_function(
        lambda a, b: ufunc(np.frombuffer(a, dtype), np.frombuffer(b, dtype)).view(np.uint8), element
    )


@functools.lru_cache(256)
def from_ufunc(ufunc: np.ufunc, given: DType, commutes: bool = False) -> Op:
    """The op's dtype is that of ufunc(x, x), such as float64 for np.hypot on integers."""
    name = ufunc.__name__
    if ufunc.nin != 2 or ufunc.nout != 1 or ufunc.signature:
        raise TypeError(f"{name} does not make one element from two")
    dtype = _result_of(ufunc, given)
    converts = ufunc in _LOGICAL or (dtype.kind in "iufc" and np.can_cast(given, dtype))
    if dtype != given and (not converts or dtype.hasobject or _result_of(ufunc, dtype) != dtype):
        raise TypeError(f"{name} makes {dtype} from {given}, so it cannot reduce")
    make = functools.partial(_make, ufunc, dtype)
    commutes = commutes or ufunc in _COMMUTING
    return Op(
        name,
        dtype,
        lambda: _kernel.create(make, dtype, commutes),
        maker_for_all(dtype, _COMMUTING.get(ufunc)),
    )


def is_logical(op: object) -> bool:
    """Such an op looks only at its operands' truth, so they may be made bool first."""
    return any(op is ufunc for ufunc in _LOGICAL)
