"""Arrays in a GPU's memory, through DLPack or __cuda_array_interface__."""

import ctypes
import functools
import math
import sys
from collections.abc import Sequence
from ctypes import POINTER, c_int, c_int32, c_int64, c_uint8, c_uint16, c_uint32, c_uint64, c_void_p
from dataclasses import dataclass
from typing import Any

import numpy as np

from ._dtypes import DLPACK_HOSTS, DType, native
from ._structs import BFLOAT16

_DL_CUDA = (2, 13)  # plain and managed
_DL_KINDS = {0: "i", 1: "u", 2: "f", 5: "c", 6: "b"}
_DL_BFLOAT, _DL_READ_ONLY, _DL_COPIED = 4, 1, 2
_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL = 9


@dataclass
class DeviceArray:
    """Always dense and in C order."""

    owners: tuple[Any, ...]  # the program's array, and all else that keeps the memory alive
    address: int
    shape: tuple[int, ...]
    dtype: DType
    writeable: bool
    device: int | None  # None if it is empty and does not say

    @property
    def nbytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize


class _Tensor(ctypes.Structure):
    _fields_ = (
        ("data", c_void_p),
        ("device_type", c_int32),
        ("device", c_int32),
        ("ndim", c_int32),
        ("code", c_uint8),
        ("bits", c_uint8),
        ("lanes", c_uint16),
        ("shape", POINTER(c_int64)),
        ("strides", POINTER(c_int64)),
        ("byte_offset", c_uint64),
    )


class _VersionedTensor(ctypes.Structure):
    _fields_ = (
        ("major", c_uint32),
        ("minor", c_uint32),
        ("context", c_void_p),
        ("deleter", c_void_p),
        ("flags", c_uint64),
        ("tensor", _Tensor),
    )


_capsule_name = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(
    ("PyCapsule_GetName", ctypes.pythonapi)
)
_capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def _check_dense(shape: Sequence[int], strides: Sequence[int] | None, step: int) -> None:
    if strides is None or 0 in shape:
        return
    for length, stride in zip(reversed(shape), reversed(strides), strict=True):
        if length > 1 and stride != step:
            raise ValueError("a device array must be contiguous and in C order: pass a copy")
        step *= length


def _from_dlpack(x: Any) -> DeviceArray:
    """The capsule is never consumed, so it releases the tensor when it dies."""
    try:
        capsule = x.__dlpack__(max_version=(1, 0))
    except TypeError:
        capsule = x.__dlpack__()
    name = _capsule_name(capsule)
    pointer, flags = _capsule_pointer(capsule, name), 0
    if name == b"dltensor_versioned" and c_uint32.from_address(pointer).value == 1:
        versioned = _VersionedTensor.from_address(pointer)
        tensor, flags = versioned.tensor, versioned.flags
    elif name == b"dltensor":
        tensor = _Tensor.from_address(pointer)
    else:
        raise TypeError("the array gave a DLPack capsule of an unknown kind or version")
    if (tensor.code, tensor.bits, tensor.lanes) == (_DL_BFLOAT, 16, 1):
        dtype = BFLOAT16
    elif tensor.code in _DL_KINDS and tensor.lanes == 1 and tensor.bits % 8 == 0:
        dtype = np.dtype(f"{_DL_KINDS[tensor.code]}{tensor.bits // 8}")
    else:
        raise TypeError(f"NumPy has no dtype for DLPack's code {tensor.code} of {tensor.bits} bits")
    shape = tuple(tensor.shape[: tensor.ndim])
    _check_dense(shape, tensor.strides[: tensor.ndim] if tensor.strides else None, 1)
    address = (tensor.data or 0) + tensor.byte_offset
    writeable = not flags & (_DL_READ_ONLY | _DL_COPIED)
    return DeviceArray((x, capsule), address, shape, dtype, writeable, tensor.device)


@functools.cache
def _driver() -> ctypes.CDLL:
    return ctypes.CDLL("libcuda.so.1")


def _device_of(address: int) -> int:
    device, question = c_int(-1), c_int(_CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL)
    answer = c_void_p(ctypes.addressof(device))
    status = _driver().cuPointerGetAttributes(
        1, ctypes.byref(question), ctypes.byref(answer), c_uint64(address)
    )
    if status or device.value < 0:
        raise ValueError(f"CUDA knows no device for the array at {address:#x} (error {status})")
    return device.value


def _from_interface(x: object, interface: dict[str, Any]) -> DeviceArray:
    if interface.get("mask") is not None:
        raise TypeError("a device array's mask would be lost")
    dtype = np.dtype(interface["typestr"])
    if dtype.kind == "V" and "descr" in interface:
        dtype = np.lib.format.descr_to_dtype(interface["descr"])  # type: ignore[no-untyped-call, unused-ignore]
    if native(dtype) != dtype:
        raise TypeError(f"a device array must be in this machine's byte order, not {dtype}")
    shape, (address, read_only) = tuple(interface["shape"]), interface["data"]
    _check_dense(shape, interface.get("strides"), dtype.itemsize)
    device = None if 0 in shape else _device_of(address)
    return DeviceArray((x,), address or 0, shape, dtype, not read_only, device)


def find(x: Any) -> DeviceArray | None:
    """None for anything in host memory. redop waits for every stream, so none is named."""
    if isinstance(x, np.ndarray | np.generic | int | float | list) or x is None:
        return None
    if hasattr(x, "__dlpack_device__"):
        kind = x.__dlpack_device__()[0]
        if kind in DLPACK_HOSTS:
            return None
        if kind not in _DL_CUDA:
            raise TypeError(f"the array is on DLPack's device type {int(kind)}, which is not CUDA")
        try:
            return _from_dlpack(x)
        except BufferError:  # as for a structured dtype
            if not hasattr(x, "__cuda_array_interface__"):
                raise
    interface = getattr(x, "__cuda_array_interface__", None)
    return None if interface is None else _from_interface(x, interface)


def empty_like(model: DeviceArray, shape: tuple[int, ...]) -> Any:
    """A new array from the package that made the model."""
    x = model.owners[0]
    if hasattr(x, "new_empty"):
        return x.new_empty(shape)
    package = sys.modules.get(type(x).__module__.partition(".")[0])
    # An array that cannot be assigned to, as JAX's, may share its memory with others.
    if hasattr(package, "empty_like") and not hasattr(x, "at"):
        return package.empty_like(x, shape=shape)  # type: ignore[union-attr]
    raise TypeError(f"redop cannot make a new {type(x).__name__} for the result: pass out=")
