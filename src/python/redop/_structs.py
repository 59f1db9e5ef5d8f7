"""The structs and constants of redop/ops.h."""

import numpy as np

from ._dtypes import DType

INDEXED32: DType = np.dtype([("value", "f4"), ("index", "i8")], align=True)
INDEXED64: DType = np.dtype([("value", "f8"), ("index", "i8")], align=True)
NO_INDEX = 2**63 - 1
MOMENTS: DType = np.dtype(
    [("count", "i8"), *((name, "f8") for name in ("mean", "variance", "min", "max", "mean_rest"))],
    align=True,
)
ACCUMULATOR: DType = np.dtype([("sum_words", "u8", 35)], align=True)
DOT_ACCUMULATOR: DType = np.dtype([("dot_words", "u8", 68)], align=True)
# NumPy has no such type. A device array that has it gets this one.
BFLOAT16: DType = np.dtype([("bfloat16", "u2")], align=True)

# In the order of redop_type.
_TYPES = [np.dtype(code) for code in ("i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f4", "f8")]
_TYPES += [ACCUMULATOR, DOT_ACCUMULATOR, INDEXED32, INDEXED64]


def type_code(dtype: DType) -> int:
    """Its redop_type, or 0."""
    return _TYPES.index(dtype) + 1 if dtype in _TYPES else 0


def nan_code(policy: str) -> int:
    if policy not in ("propagate", "ignore"):
        raise ValueError(f"nan is {policy!r}: pass 'propagate' or 'ignore'")
    return 1 if policy == "propagate" else 2


def order_code(largest: bool) -> int:
    return 1 if largest else 2
