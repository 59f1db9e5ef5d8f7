"""What every kind of op has in common."""

import functools
import hashlib
from collections.abc import Callable
from typing import Any

from mpi4py import MPI

from . import _lent
from ._dtypes import Array, DType, layout
from ._loader import core

Maker = Callable[[], core.Handle]


def digest(*facts: object) -> int:
    """The same number on every rank."""
    return int.from_bytes(hashlib.blake2b(repr(facts).encode(), digest_size=8).digest(), "little")


class Op:
    """A reduction for elements of one dtype. It comes from `op`, `record` or a ready-made one.

    It needs no freeing. If `dtype` has a shape, an element takes up an array's last axes.
    """

    def __init__(
        self,
        name: str,
        dtype: DType,
        make: Maker,
        make_for_device: Maker | None = None,
        kept: tuple[str, ...] = (),
    ) -> None:
        self.dtype = dtype
        self._name = name
        self._make = make
        self._make_for_device = make_for_device
        self._kept = kept  # the fields that the op leaves alone
        self._on_devices: dict[int, core.Handle] = {}

    def __repr__(self) -> str:
        return self._name

    @functools.cached_property
    def mpi(self) -> MPI.Op:
        """A real MPI.Op, for mpi4py's upper-case methods on host memory."""
        return _lent.lend_op(self._handle)

    @functools.cached_property
    def mpi_type(self) -> MPI.Datatype:
        """The datatype of one element, for a buffer whose dtype mpi4py does not know."""
        return _lent.lend_datatype(self._handle)

    def _describe(self, handle: core.Handle) -> core.Handle:
        is_plain = not self.dtype.shape and not self._kept
        tag = digest(self._name, layout(self.dtype))
        handle.describe(self.dtype if is_plain else None, self.dtype.itemsize, tag)
        return handle

    @functools.cached_property
    def _handle(self) -> core.Handle:
        """Made at the first use, so an op may be defined before MPI starts."""
        return self._describe(self._make())

    def _handle_on(self, device: int) -> core.Handle:
        """An op that has no kernel for a GPU combines on the host."""
        if device not in self._on_devices:
            handle = self._describe((self._make_for_device or self._make)())
            handle.set_device(device, self._make_for_device is not None)
            self._on_devices.setdefault(device, handle)
        return self._on_devices[device]


class Merge:
    """A reduction for one-dimensional values of any length, for `allreducev` and `reducev`.

    It comes from `merge`, `union`, `intersection` or `sparse_sum`, and needs no freeing.
    """

    def __init__(
        self,
        name: str,
        dtype: DType,
        make: Maker,
        pack: Callable[[Any], Array],
        unpack: Callable[[Array], Any],
    ) -> None:
        self.dtype = dtype
        self._name, self._make, self._pack, self._unpack = name, make, pack, unpack
        self._tag = digest(name, layout(dtype))

    def __repr__(self) -> str:
        return f"{self._name} of {self.dtype}"

    @functools.cached_property
    def _handle(self) -> core.Handle:
        return self._make()
