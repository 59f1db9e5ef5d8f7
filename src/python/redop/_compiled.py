"""Compiles an op's function into a loop with Numba. Only an op that needs it imports this."""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.np import numpy_support

from . import _kernel
from ._dtypes import Array, DType
from ._interpreted import check_kind
from ._loader import core

# LLVM gives up its vector loop if operands overlap, so each way that they can has its own copy.
_SOURCE = """
def run(a, b, out, parameters):
{setup}
    for i in range(len(out)):
{operands}
        try:
            result = function(x, y, {arguments})
        except Exception:
            return i + 1
{store}
    return 0

run = njit(run, inline="always", error_model="numpy")

def loop(left, right, out, count, data):
    parameters = carray(data, 1, parameter_type)[0]
    a = carray(left, {shape}, element_type)
    b = carray(right, {shape}, element_type)
    if address(out) == address(right):
        return run(a, b, b, parameters)
    if address(out) == address(left):
        return run(a, b, a, parameters)
    return run(a, b, carray(out, {shape}, element_type), parameters)
"""


def _address(context: Any, pointer: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.ptrtoint(arguments[0], context.get_value_type(numba.types.intp))

    return numba.types.intp(pointer), generate


_address_of = numba.extending.intrinsic(_address)


def _as_data(value: object, dtype: DType) -> Array | None:
    """A parameter that can change with no new compile. Python's numbers adapt, as in NumPy."""
    if type(value) is float and dtype.kind in "fc":
        return np.array(value, np.zeros(0, dtype).real.dtype)
    if type(value) is int and dtype == np.uint64 and value >= 0:
        return np.array(value, dtype)
    if isinstance(value, int | float | complex | np.generic | np.ndarray):
        array = np.asarray(value)
        if array.dtype.kind in "biufc" and array.size > 0:
            return array.astype(array.dtype.newbyteorder("="))
    return None


def _indented(depth: int, lines: list[str]) -> str:
    return "\n".join(" " * depth + line for line in lines)


def _storing(result: Any, dtype: DType) -> list[str]:
    """The lines that store a result of this Numba type."""
    base = dtype.base
    if base.names and isinstance(result, numba.types.BaseTuple) and not dtype.shape:
        if len(result) != len(base.names):
            raise TypeError(f"the op's function returned {len(result)} values for {base}")
        lines = []
        for at, (name, part) in enumerate(zip(base.names, result, strict=True)):
            check_kind(numpy_support.as_dtype(getattr(part, "dtype", part)), base[name].base)
            lines += [f"out[i][{name!r}]{'[:]' if base[name].shape else ''} = result[{at}]"]
        return lines
    is_array = isinstance(result, numba.types.Array)
    if result == numba.types.none or (result.ndim if is_array else 0) != len(dtype.shape):
        raise TypeError(f"the op's function returned {result}, but its dtype is {dtype}")
    check_kind(numpy_support.as_dtype(result.dtype if is_array else result), base)
    guard = [f"if result.shape != {dtype.shape}: return i + 1"] if is_array else []
    return [*guard, "out[i] = result"]


class _Owner:
    """Keeps the code and its data alive, and finds the exception that an element raised."""

    def __init__(self, dtype: DType, attempts: list[Callable[..., Any]], *kept: object) -> None:
        self._dtype, self._attempts, self._kept = dtype, attempts, kept

    def __call__(self, left: bytearray, right: bytearray) -> bytearray:
        for attempt in self._attempts:
            a, b = (np.frombuffer(side.copy(), self._dtype)[0] for side in (left, right))
            result = attempt(a, b)
        raise ValueError(f"the op's function returned {result!r}, but its dtype is {self._dtype}")


class Compiler:
    """One function's loops, for each combination of its parameters' types."""

    def __init__(self, function: Callable[..., Any], dtype: DType) -> None:
        self._function = getattr(function, "py_func", function)
        self._dtype = dtype
        # A function that was given to Numba already keeps its options.
        is_jitted = self._function is not function
        self._jitted = function if is_jitted else numba.njit(function, error_model="numpy")
        self._loops: dict[object, Any] = {}

    def _compile(self, names: list[str], data_type: DType, constants: dict[str, Any]) -> Any:
        dtype = self._dtype
        scope = {f"p_{name}": value for name, value in constants.items()}
        setup = [f"p_{name} = parameters[{name!r}]" for name in names if name not in constants]
        operands = ["x, y = a[i], b[i]"]
        element = numba.from_dtype(dtype.base)
        if dtype.shape or dtype.names:
            # These would be views of the caller's input, which the function may write to.
            setup += [f"copies = np.empty({(2, *dtype.shape)}, element_type)"]
            operands = ["copies[0] = a[i]", "copies[1] = b[i]", "x, y = copies[0], copies[1]"]
            element = numba.types.Array(element, len(dtype.shape), "C") if dtype.shape else element
        record = numba.from_dtype(data_type)
        typed = {
            name: numba.typeof(constants[name]) if name in constants else record.typeof(name)
            for name in names
        }
        context = self._jitted.typingctx  # type: ignore[union-attr, unused-ignore]
        context.refresh()
        signature = context.resolve_function_type(numba.typeof(self._jitted), (element,) * 2, typed)
        source = _SOURCE.format(
            setup=_indented(4, setup),
            operands=_indented(8, operands),
            arguments=", ".join(f"{name}=p_{name}" for name in names),
            store=_indented(8, _storing(signature.return_type, dtype)),
            shape=f"(count, {''.join(f'{length}, ' for length in dtype.shape)})",
        )
        scope |= {"np": np, "njit": numba.njit, "carray": numba.carray, "address": _address_of}
        scope |= {"function": self._jitted, "element_type": dtype.base, "parameter_type": data_type}
        exec(source, scope)
        pointer, size = numba.types.voidptr, numba.types.intp
        compile_loop = numba.cfunc(
            size(pointer, pointer, pointer, size, pointer), error_model="numpy"
        )
        return compile_loop(scope["loop"])

    def maker(self, parameters: dict[str, Any]) -> Callable[[_kernel.Element], core.Handle]:
        arrays, constants = {}, {}
        for name, value in parameters.items():
            if (array := _as_data(value, self._dtype.base)) is None:
                constants[name] = value
            else:
                arrays[name] = array
        members = [(name, array.dtype, array.shape) for name, array in arrays.items()]
        data = np.zeros(1, np.dtype([*members, ("end of data", "u1")], align=True))
        for name, array in arrays.items():
            data[name] = array
        # The loop holds the constants, so a function among them never gives its address to another.
        key = data.dtype, repr(constants), tuple(parameters)
        if key not in self._loops:
            self._loops[key] = self._compile(list(parameters), data.dtype, constants), constants
        loop = self._loops[key][0]
        given = constants | {name: data[name][0] for name in arrays}
        attempts: list[Callable[..., Any]] = [
            lambda a, b: self._function(a, b, **parameters),
            lambda a, b: self._jitted(a, b, **given),
        ]
        owner = _Owner(self._dtype, attempts, loop, data)
        return lambda element: core.from_compiled(owner, loop.address, data, element)
