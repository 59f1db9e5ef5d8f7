"""A Python function as an op, with parameters."""

import functools
import importlib.util
import inspect
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from . import _kernel
from ._dtypes import DType, native
from ._interpreted import Interpreted
from ._loader import core
from ._op import Op
from ._ufunc import from_ufunc

_REMEMBERED = 16


class Parameters:
    """The parameters that a function has after its two operands."""

    def __init__(self, function: Callable[..., Any]) -> None:
        self.title = getattr(function, "__name__", type(function).__name__)
        try:
            self._signature = inspect.signature(getattr(function, "py_func", function))
        except ValueError:  # as for some of Python's own, such as max
            self._signature = inspect.signature(lambda a, b: None)
        try:
            self._signature.bind_partial(None, None)
        except TypeError:
            raise TypeError(f"{self.title} must take two operands, then its parameters") from None

    def bind(self, /, *values: Any, **named: Any) -> dict[str, Any]:
        """Arrays are copied, so that an op never changes."""
        try:
            bound = self._signature.bind(None, None, *values, **named)
        except TypeError as error:
            raise TypeError(f"{self.title}: {error}: pass {self.title}(name=value)") from None
        bound.apply_defaults()
        by_name = dict(list(zip(bound.arguments, bound.args, strict=False))[2:]) | bound.kwargs
        return {k: v.copy() if isinstance(v, np.ndarray) else v for k, v in by_name.items()}


class _Recipe:
    """Makes the handles of one function. It is apart from Function, so that no op is in a cycle."""

    def __init__(
        self, function: Callable[..., Any], dtype: DType, commutes: bool, jit: bool | None
    ) -> None:
        self.parameters = Parameters(function)
        self._function, self._dtype, self._commutes, self._jit = function, dtype, commutes, jit

    @functools.cached_property
    def _compiler(self) -> Any:
        from ._compiled import Compiler

        return Compiler(self._function, self._dtype)

    def _maker(self, parameters: dict[str, Any]) -> Callable[[_kernel.Element], core.Handle]:
        if self._jit is None and not importlib.util.find_spec("numba"):
            self._jit = False
        if self._jit is not False:
            try:
                compiled: Callable[[_kernel.Element], core.Handle] = self._compiler.maker(
                    parameters
                )
                return compiled
            except Exception as error:
                if self._jit:
                    raise
                cause = " ".join(str(error).split("\n\n")[0].split())
                warnings.warn(
                    f"Numba cannot compile {self.parameters.title}, so it runs in Python "
                    f"(jit=False accepts that, and jit=True gives the whole error): {cause}",
                    RuntimeWarning,
                    stacklevel=1,
                )
        function = getattr(self._function, "py_func", self._function)
        return functools.partial(core.from_function, Interpreted(function, self._dtype, parameters))

    def make(self, parameters: dict[str, Any] | None = None) -> core.Handle:
        maker = self._maker(self.parameters.bind() if parameters is None else parameters)
        return _kernel.create(maker, self._dtype, self._commutes)


class Function(Op):
    """What `op` makes of a function. Call it with the parameters to get an op that has them."""

    def __init__(
        self, function: Callable[..., Any], dtype: DType, commutes: bool, jit: bool | None
    ) -> None:
        self._recipe = _Recipe(function, dtype, commutes, jit)
        super().__init__(self._recipe.parameters.title, dtype, self._recipe.make)
        self.__wrapped__, self.__doc__ = function, function.__doc__
        self._recent: dict[str, Op] = {}

    def _bind(self, values: tuple[Any, ...], named: dict[str, Any]) -> Op:
        parameters = self._recipe.parameters.bind(*values, **named)
        return Op(self._name, self.dtype, functools.partial(self._recipe.make, parameters))

    def __call__(self, /, *values: Any, **named: Any) -> Op:
        if any(type(v) not in (bool, int, float, str) for v in (*values, *named.values())):
            return self._bind(values, named)
        # Making an op takes much longer than a short reduction, and programs repeat themselves.
        key = repr((values, named))
        found = self._recent.get(key)
        if found is None:
            if len(self._recent) >= _REMEMBERED:
                self._recent.clear()
            found = self._recent[key] = self._bind(values, named)
        return found


def op(
    dtype: DTypeLike, *, commutes: bool = False, jit: bool | None = None
) -> Callable[[Callable[..., Any]], Function]:
    """Makes an op of `function(a, b, parameter, ...)`, which returns what a and b combine to.

    `a` comes from the lower ranks, and the function must be associative. `commutes` says that the
    operands may be swapped. Numba compiles the function if it is installed: `jit=True` insists on
    that, and `jit=False` rules it out. A ufunc keeps its own loop, and so gets an `.mpi`.
    """
    if inspect.isfunction(dtype):
        raise TypeError("redop.op needs the dtype, as in @redop.op(np.float64)")
    found = native(dtype)

    def decorate(function: Callable[..., Any]) -> Function:
        if not isinstance(function, np.ufunc):
            return Function(function, found, commutes, jit)
        loop = from_ufunc(function, found, commutes)
        if loop.dtype != found:
            raise TypeError(f"{loop} makes {loop.dtype} from {found}")
        return _UfuncOp(function, loop)

    return decorate


class _UfuncOp(Function):
    def __init__(self, ufunc: np.ufunc, loop: Op) -> None:
        Op.__init__(self, loop._name, loop.dtype, loop._make, loop._make_for_device)
        self.__wrapped__ = ufunc

    def __call__(self, /, *values: Any, **named: Any) -> Op:
        if values or named:
            raise TypeError(f"the ufunc {self} has no parameters")
        return self
