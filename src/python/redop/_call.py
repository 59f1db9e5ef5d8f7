"""One rank's side of a reduction: its op, and buffers that the library can use as they are."""

import math
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
from mpi4py import MPI

from . import _device
from ._builtin import from_mpi
from ._device import DeviceArray
from ._dtypes import Array, DType, are_alike, as_array, conform, is_dense, native
from ._lent import LentOp
from ._loader import core
from ._op import Merge, Op
from ._ufunc import from_ufunc, is_logical

OpLike: TypeAlias = Op | np.ufunc | MPI.Op


def _resolve(op: object, dtype: DType) -> Op:
    if isinstance(op, Op):
        native(dtype)
        return op
    if isinstance(op, LentOp):
        raise TypeError("an op's .mpi is for mpi4py's own methods: pass redop the op itself")
    if isinstance(op, MPI.Op):
        return from_mpi(op, native(dtype))
    if isinstance(op, np.ufunc):
        found = from_ufunc(op, native(dtype))
        core.remember(op, found._handle)
        return found
    if isinstance(op, Merge):
        raise TypeError(f"{op} is for values of any size: use redop.allreducev or redop.reducev")
    if str(getattr(op, "__module__", "")).startswith("redop.") and hasattr(op, "__name__"):
        raise TypeError(f"redop.{op.__name__} makes an op: call it, with its arguments")
    raise TypeError(
        f"op is {op!r}: pass an MPI.Op, a binary ufunc, one of redop's ops, or a function that is "
        "decorated with @redop.op(dtype)"
    )


def _writable(out: Any) -> Array:
    """A view of the memory itself: never a copy."""
    if isinstance(out, np.ndarray):
        return as_array(out)
    if hasattr(out, "__dlpack__"):
        return np.from_dlpack(out)
    try:
        return np.asarray(memoryview(out))
    except TypeError:
        raise TypeError(f"out must be an array, not {type(out).__name__}") from None


def _address(buffer: Array | DeviceArray) -> int:
    if isinstance(buffer, DeviceArray):
        return buffer.address
    address: int = buffer.__array_interface__["data"][0]
    return address


def _for_core(buffer: Array | DeviceArray) -> Array | int:
    return buffer.address if isinstance(buffer, DeviceArray) else buffer


class Call:
    """Checks the input. Then come `receive` where there is a result, `settle` and `finish`."""

    def __init__(self, x: object, op: object) -> None:
        if x is MPI.IN_PLACE:
            raise TypeError("to reduce in place, pass the array both as x and as out")
        self.source: Array | DeviceArray = _device.find(x) or as_array(
            x, op.dtype.base if isinstance(op, Op) else None
        )
        self.op = _resolve(op, self.source.dtype)
        self.dtype = self.op.dtype.base
        self.shape = self.source.shape
        self._send = self.source
        if isinstance(self.source, DeviceArray):
            if self.source.dtype != self.dtype:
                raise TypeError(f"{self.op} takes {self.dtype}, not {self.source.dtype}")
        else:
            values = self.source.astype(bool, copy=False) if is_logical(op) else self.source
            self._send = conform(values, self.dtype, self.op)
        axes = self.op.dtype.shape
        if axes and self.shape[-len(axes) :] != axes:
            raise ValueError(f"{self.op} needs a shape that ends in {axes}, not {self.shape}")
        self.count = math.prod(self.shape[: len(self.shape) - len(axes)])
        self._recv: Array | DeviceArray | None = None
        self._target: Array | None = None  # the caller's, if _recv stands in for it
        self._result: Any = None
        self._is_scalar = False
        self._rows: Any = ...
        self._in_place = False

    def __str__(self) -> str:
        return f"{self.op} on {self.dtype} of shape {self.shape}"

    def receive(self, out: Any, rows: slice | None = None) -> None:
        """Finds room for the result: for all of it, or for some rows."""
        shape = self.shape
        if rows is not None:
            self._rows, shape = rows, (rows.stop - rows.start, *shape[1:])
        if out is None and isinstance(self._send, DeviceArray):
            out = _device.empty_like(self._send, shape)
        if out is None:
            self._result = self._recv = self._fresh(shape)
            self._is_scalar = not shape
            return
        self._result = out
        recv = self._recv = _device.find(out) or _writable(out)
        is_host = isinstance(recv, np.ndarray)
        if not (recv.flags if isinstance(recv, np.ndarray) else recv).writeable:
            raise ValueError("out is read-only")
        if recv.shape != shape:
            raise ValueError(f"out has the shape {recv.shape}, but the result has {shape}")
        if recv.dtype != self.dtype and not (is_host and are_alike(recv.dtype, self.dtype)):
            raise TypeError(f"out has the dtype {recv.dtype}, but the result has {self.dtype}")
        if isinstance(recv, np.ndarray) and (recv.dtype != self.dtype or not is_dense(recv)):
            if any(step == 0 and n > 1 for step, n in zip(recv.strides, shape, strict=True)):
                raise ValueError("out repeats its elements, as a broadcast array does")
            self._target, self._recv = recv, self._fresh(shape)
        else:
            self._part_from_input(recv, may_share=rows is None)

    def _fresh(self, shape: tuple[int, ...]) -> Array:
        make: Callable[..., Array] = np.zeros if self.dtype.names else np.empty
        return make(shape, self.dtype)

    def _part_from_input(self, recv: Array | DeviceArray, may_share: bool) -> None:
        send = self._send
        gap = _address(recv) - _address(send)
        if gap == 0 and may_share:
            self._in_place = True
        elif -recv.nbytes < gap < send.nbytes:
            if isinstance(send, DeviceArray):
                raise ValueError("out overlaps x on the device")
            self._send = send.copy()

    def settle(self, updates: bool = False) -> None:
        """Chooses the handle and addresses. With `updates`, the result is an operand too."""
        send, recv = self._send, self._recv
        on_device = [it for it in (send, recv) if isinstance(it, DeviceArray)]
        devices = {it.device for it in on_device if it.device is not None}
        if len(devices) > 1:
            raise ValueError(f"x and out are on different devices: {sorted(devices)}")
        if on_device and self.op._kept and recv is not None and not (self._in_place or updates):
            raise ValueError(f"{self.op} leaves fields out, so on a device it needs out=x")
        self.handle = self.op._handle_on(*devices) if devices else self.op._handle
        self.send = None if self._in_place and not updates else _for_core(send)
        self.recv = 0 if recv is None else _for_core(recv)
        if not updates:
            self._keep_fields()
        elif isinstance(recv, np.ndarray) and self._target is not None:
            recv[...] = self._target

    def _keep_fields(self) -> None:
        send, recv = self._send, self._recv
        if isinstance(send, np.ndarray) and isinstance(recv, np.ndarray) and not self._in_place:
            for name in self.op._kept:
                recv[name] = send[name][self._rows]

    def read_again(self) -> None:
        if self._send is not self.source:
            assert isinstance(self._send, np.ndarray)
            self._send[...] = self.source
        self._keep_fields()

    def finish(self) -> Any:
        if self._target is not None:
            self._target[...] = self._recv
        return self._result[()] if self._is_scalar else self._result
