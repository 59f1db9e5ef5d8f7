"""Python functions as ops, with Numba. A function that falls back on Python warns, and so fails."""

import numba
import numpy as np
from common import SIZE, Case
from functions import EitherWay, capped  # noqa: F401

import redop


class WithNumba(Case):
    def test_a_new_value_of_a_parameter_compiles_nothing(self):
        x = np.ones(3, np.float32)
        redop.allreduce(x, capped(cap=0.25))
        with numba.core.event.install_recorder("numba:compile") as compiles:
            self.same(redop.allreduce(x, capped(cap=0.75)), x * np.float32(0.75))
        self.assertEqual(compiles.buffer, [])

    def test_a_jitted_function_and_a_parameter_that_is_no_number(self):
        @redop.op(np.uint64)
        @numba.njit
        def modular(a, b, modulus, how="add"):
            return (a + b) % modulus if how == "add" else a

        self.same(redop.allreduce(2**62 + 1, modular(2**62)), np.uint64(SIZE))

    def test_what_numba_cannot_compile_runs_in_python(self):
        def add(a, b):
            return a + b + int(object() is None)

        with self.assertWarnsRegex(RuntimeWarning, "cannot compile add"):
            self.assertEqual(redop.allreduce(1, redop.op(int)(add)), SIZE)
        with self.assertRaises(numba.TypingError):
            redop.allreduce(1, redop.op(int, jit=True)(add))

    def test_a_fraction_is_not_cut_off(self):
        with self.assertRaisesRegex(TypeError, "returned float64"):
            redop.allreduce(1, redop.op(int, jit=True)(lambda a, b: a / b))
