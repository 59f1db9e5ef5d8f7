"""mpi4py's ops: MPI's built-in ones, and the program's own from MPI.Op.Create."""

import functools

import numpy as np
from mpi4py import MPI

from ._dtypes import DType, fields
from ._loader import core
from ._op import Op
from ._ready import bfloat16_sum, float16_sum
from ._record import maker_for_all
from ._structs import BFLOAT16

# Each with the record's rule that does the same on a GPU.
_BUILTIN = {"SUM": "sum", "PROD": "prod", "MIN": "min", "MAX": "max", "LAND": "and", "LOR": "or"}
_BUILTIN |= {"BAND": "bitand", "BOR": "bitor", "LXOR": "", "BXOR": "", "MINLOC": "", "MAXLOC": ""}
_OPS = [(getattr(MPI, name), name) for name in _BUILTIN]

_DATATYPES = {
    np.dtype(code): getattr(MPI, name)
    for code, name in [
        ("?", "C_BOOL"),
        *((f"i{size}", f"INT{8 * size}_T") for size in (1, 2, 4, 8)),
        *((f"u{size}", f"UINT{8 * size}_T") for size in (1, 2, 4, 8)),
        ("g", "LONG_DOUBLE"),
        ("d", "DOUBLE"),
        ("f", "FLOAT"),
        ("G", "C_LONG_DOUBLE_COMPLEX"),
        ("D", "C_DOUBLE_COMPLEX"),
        ("F", "C_FLOAT_COMPLEX"),
    ]
}
_PAIRS = {"f": "FLOAT_INT", "d": "DOUBLE_INT", "l": "LONG_INT", "i": "TWOINT", "h": "SHORT_INT"}


def _datatype(title: str, dtype: DType) -> MPI.Datatype:
    if not title.endswith("LOC") and dtype in _DATATYPES:
        found: MPI.Datatype = _DATATYPES[dtype]
        return found
    if not title.endswith("LOC"):
        raise TypeError(f"{title} does not take {dtype}: use a ufunc, redop.record or redop.op")
    for code, name in _PAIRS.items():
        pair = np.dtype([("value", code), ("index", "i")], align=True)
        parts = [field[1:] for field in fields(dtype)]
        if parts == [field[1:] for field in fields(pair)] and dtype.itemsize == pair.itemsize:
            paired: MPI.Datatype = getattr(MPI, name)
            return paired
    raise TypeError(
        f"{title} takes aligned pairs of a value and an int32, not {dtype}: use redop.argmin or "
        "redop.argmax"
    )


@functools.lru_cache(256)
def _builtin(name: str, dtype: DType) -> Op:
    if name == "SUM" and dtype == np.float16:
        return float16_sum()
    if name == "SUM" and (dtype == BFLOAT16 or dtype.name == "bfloat16"):
        return bfloat16_sum(dtype)
    title = f"MPI.{name}"
    make = functools.partial(core.wrap, getattr(MPI, name), _datatype(title, dtype))
    return Op(title, dtype, make, maker_for_all(dtype, _BUILTIN[name]))


def from_mpi(op: MPI.Op, dtype: DType) -> Op:
    for known, name in _OPS:
        if op == known:
            found = _builtin(name, dtype)
            core.remember(known, found._handle)
            return found
    # The program may free this one, so nothing of it is remembered.
    title = "an MPI.Op"
    return Op(title, dtype, functools.partial(core.wrap, op, _datatype(title, dtype)))
