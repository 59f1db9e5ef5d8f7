"""Every rank can make every rank's input, and so the result that NumPy alone would give."""

import contextlib
import functools
import unittest

import numpy as np
from mpi4py import MPI

import redop

comm = MPI.COMM_WORLD
RANK, SIZE = comm.rank, comm.size
LAST = SIZE - 1


def inputs(shape, dtype=np.float64, low=1, high=6):
    """Small whole numbers, whose sums are exact."""
    return [np.random.default_rng(r).integers(low, high, shape).astype(dtype) for r in range(SIZE)]


def fold(function, values):
    return functools.reduce(function, values)


class Case(unittest.TestCase):
    def same(self, found, expected):
        self.assertEqual(np.shape(found), np.shape(expected))
        self.assertEqual(np.asarray(found).dtype, np.asarray(expected).dtype)
        np.testing.assert_array_equal(found, expected)

    @contextlib.contextmanager
    def refused_by_last(self, kind, words):
        """The last rank raises, the others hear of it, and the communicator goes on working."""
        with self.assertRaisesRegex(
            *((kind, words) if RANK == LAST else (redop.MismatchError, f"rank {LAST} refused"))
        ):
            yield
        self.assertEqual(redop.allreduce(1), SIZE)
