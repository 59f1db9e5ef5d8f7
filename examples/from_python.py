"""Two redop ops from mpi4py, through ctypes."""

import ctypes
from ctypes import byref, c_char_p, c_double, c_int, c_size_t, c_void_p
from typing import Any

import numpy as np
from mpi4py import MPI

redop = ctypes.CDLL("libredop.so.0")
# Handles are pointers in Open MPI and ints in MPICH.
Handle: Any = c_int if MPI._sizeof(MPI.Op) == ctypes.sizeof(c_int) else c_void_p
redop.redop_mpi_op.restype = redop.redop_mpi_type.restype = Handle
redop.redop_last_error.restype = c_char_p
REDOP_COMMUTES, REDOP_ERR_OP = 1, 7


def check(status: int) -> None:
    if status != 0:
        raise RuntimeError(redop.redop_last_error().decode())


def borrow(kind: Any, handle: int) -> Any:
    """An mpi4py object for a handle that stays redop's: never call its Free."""
    borrowed = kind()
    Handle.from_address(MPI._addressof(borrowed)).value = handle
    return borrowed


comm = MPI.COMM_WORLD
op = c_void_p()

# A ready-made op: the sum of float16, which MPI lacks.
check(redop.redop_create_float16_sum(byref(op)))
halves = np.array([0.5, comm.rank], dtype=np.float16)
message = [halves.view(np.uint8), borrow(MPI.Datatype, redop.redop_mpi_type(op))]
comm.Allreduce(MPI.IN_PLACE, message, borrow(MPI.Op, redop.redop_mpi_op(op)))
check(redop.redop_free(byref(op)))


# An op with its own data: a sum that stops at a cap.
def add_up_to_cap(left: int, right: int, count: int, datatype: int, data: int) -> int:
    try:  # ctypes cannot pass an exception on
        if datatype != MPI._handleof(MPI.DOUBLE):
            raise TypeError("add_up_to_cap takes MPI.DOUBLE")
        a = np.ctypeslib.as_array((c_double * count).from_address(left))
        b = np.ctypeslib.as_array((c_double * count).from_address(right))
        np.minimum(a + b, c_double.from_address(data).value, out=b)
    except BaseException as error:
        return int(redop.redop_fail(REDOP_ERR_OP, b"%s", repr(error).encode()))
    return 0


# Keep function and cap alive for as long as the op.
Function = ctypes.CFUNCTYPE(c_int, c_void_p, c_void_p, c_size_t, Handle, c_void_p)
function, cap = Function(add_up_to_cap), c_double(10.0)
check(redop.redop_create(function, byref(cap), None, REDOP_COMMUTES, byref(op)))
capped = np.array([1.0, 6.0])
comm.Allreduce(MPI.IN_PLACE, capped, borrow(MPI.Op, redop.redop_mpi_op(op)))
check(redop.redop_free(byref(op)))

if comm.rank == 0:
    print(halves.tolist(), capped.tolist())
