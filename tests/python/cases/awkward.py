"""Inputs that are not plain arrays, and ranks that disagree."""

import array

import numpy as np
from common import LAST, RANK, SIZE, Case, comm, inputs
from mpi4py import MPI

import redop


def layouts(x):
    """Writable arrays with x's values."""
    unaligned = np.ndarray(x.shape, x.dtype, np.zeros(x.nbytes + 1, np.uint8), 1)
    strided = np.zeros((len(x), 2 * x.shape[1]), x.dtype)[:, ::2]
    backwards = x.copy()[::-1]
    unaligned[...] = strided[...] = backwards[...] = x
    swapped = x.astype(x.dtype.newbyteorder())
    return [x.copy(), np.asfortranarray(x), strided, backwards, swapped, unaligned]


class Inputs(Case):
    def test_each_rank_has_another_layout(self):
        for shape in [(3, 3), (50, 70)]:
            every = inputs(shape)
            for turn in range(6):
                x = layouts(every[RANK])[(turn + RANK) % 6]
                out = layouts(every[RANK] * 0)[(turn + 2 * RANK + 1) % 6]
                self.same(redop.allreduce(x, np.add), sum(every))
                self.assertIs(redop.allreduce(x, out=out), out)
                redop.iallreduce(x, out=x).wait()
                self.same(out.astype(float), sum(every))
                self.same(x.astype(float), sum(every))

    def test_out_may_overlap_the_input(self):
        every = inputs(1001)
        x = every[RANK].copy()
        self.same(redop.allreduce(x[:-1], out=x[1:]), sum(every)[:-1])
        x = np.ones(2 * SIZE)
        self.same(redop.reduce_scatter(x, out=x[:2]), np.full(2, float(SIZE)))

    def test_scalars_lists_and_buffers(self):
        self.assertIs(type(redop.allreduce(1.5)), np.float64)
        self.assertIs(type(redop.allreduce(np.array(1.5))), np.float64)
        self.same(redop.allreduce(np.float32(2)), np.float32(2 * SIZE))
        self.same(redop.allreduce(RANK > 0, MPI.LAND), False)
        self.same(redop.allreduce([[1, RANK]], np.maximum), [[1, LAST]])
        self.same(redop.allreduce([RANK], redop.maximum(np.float32)), np.float32([LAST]))
        self.same(redop.allreduce(np.broadcast_to(1.0, (2, 3))), np.full((2, 3), float(SIZE)))
        self.same(redop.allreduce(np.frombuffer(b"\1\2", "u1")), np.uint8([SIZE, 2 * SIZE]))
        out = array.array("d", [0])
        redop.allreduce(array.array("d", [2]), out=out)
        self.assertEqual(out[0], 2 * SIZE)

    def test_empty_arrays(self):
        x = np.empty((0, 3), np.int16)
        for function in (redop.allreduce, redop.allreduce, redop.scan, redop.reduce_scatter):
            self.same(function(x, np.add), x)
        self.same(redop.iallreduce(x).wait(), x)
        self.same(redop.allreduce_init(x).start().wait(), x)


class Refusals(Case):
    def test_one_rank_refuses(self):
        frozen = np.ones(3)
        frozen.flags.writeable = False
        narrow = redop.op(np.int8)(np.add)
        for kind, words, wrong in [
            (ValueError, "read-only", {"out": frozen}),
            (ValueError, "shape", {"out": np.ones(4)}),
            (TypeError, "dtype float32", {"out": np.ones(3, "f")}),
            (TypeError, "must be an array", {"out": [0, 0, 0]}),
            (TypeError, "Python objects", {"x": [1, 2, 2**70]}),
            (TypeError, "mask", {"x": np.ma.masked_equal([1.0, 2, 3], 2)}),
            (TypeError, "both as x and as out", {"x": MPI.IN_PLACE}),
            (TypeError, "does not take", {"x": ["a"]}),
            (TypeError, "does not define", {"op": MPI.BXOR}),
            (TypeError, "takes float32, not float64", {"op": redop.minimum("f")}),
            (OverflowError, "fit", {"x": [300], "op": narrow}),
            (TypeError, "takes int8", {"x": [0.5], "op": narrow}),
            (TypeError, "decorated", {"op": lambda a, b: a}),
            (TypeError, "call it", {"op": redop.moments}),
            (TypeError, "allreducev", {"op": redop.union()}),
            (TypeError, "makes bool", {"op": np.less}),
            (TypeError, "one element from two", {"op": np.matmul}),
        ]:
            with self.refused_by_last(kind, words):
                redop.allreduce(**{"x": np.ones(3)} | (wrong if RANK == LAST else {}))

    def test_in_every_collective_and_as_a_first_call(self):
        for length in (1, 256, 60000):
            x = None if RANK == LAST else np.ones(SIZE * length if length > 256 else length)
            for function in [
                redop.allreduce,
                redop.reduce,
                redop.scan,
                redop.allreduce_init,
                lambda x, comm: redop.iallreduce(x, comm=comm).wait(),
                lambda x, comm: redop.ireduce(x, np.hypot, comm, root=LAST).wait(),
                lambda x, comm: redop.allreducev(x, redop.merge(float)(max), comm),
                redop.exact_sum,
                lambda x, comm: redop.quantiles(x, 0.5, comm),
            ]:
                fresh = comm.Dup()
                for _ in range(2):
                    with self.refused_by_last(TypeError, "object"):
                        function(x, comm=fresh)
                    self.assertEqual(redop.allreduce(1, comm=fresh), SIZE)
                fresh.Free()

    def test_all_ranks_refuse(self):
        self.assertRaisesRegex(ValueError, "root", redop.reduce, 1, root=SIZE)
        self.assertRaisesRegex(ValueError, "root", redop.ireduce, 1, root=-1)
        self.assertRaisesRegex(ValueError, "counts", redop.reduce_scatter, [1], counts=[2] * SIZE)
        self.assertRaisesRegex(ValueError, "divide", redop.reduce_scatter_block, [1] * (SIZE + 1))
        self.assertRaisesRegex(ValueError, "first axis", redop.reduce_scatter, 1)

    def test_ranks_disagree_on_what_has_the_same_size(self):
        for n in (1, 5000):
            for words, usual, other in [
                ("float64.*int64", (np.ones(n),), (np.ones(n, int),)),
                (
                    rf"\(2, {3 * n}\).*\({3 * n}, 2\)",
                    (np.ones((2, 3 * n)),),
                    (np.ones((3 * n, 2)),),
                ),
                ("SUM.*MAX", (np.ones(n),), (np.ones(n), MPI.MAX)),
            ]:
                arguments = other if RANK == LAST else usual
                for function in (redop.allreduce, redop.allreduce, redop.reduce, redop.exscan):
                    self.assertRaisesRegex(redop.MismatchError, words, function, *arguments)
                self.assertRaises(redop.MismatchError, redop.iallreduce(*arguments).wait)
        self.assertEqual(redop.allreduce(1), SIZE)

    def test_ranks_disagree_on_more(self):
        for usual, other in [(0, 1), (1, 256), (256, 257), (3, 50000)]:
            x = np.ones(other if RANK == LAST else usual)
            self.assertRaisesRegex(redop.MismatchError, rf"\({other},\)", redop.allreduce, x)
        self.assertRaisesRegex(redop.MismatchError, "reduce to", redop.reduce, 1, root=RANK)
        self.assertRaises(redop.MismatchError, redop.scan if RANK else redop.allreduce, 1)
        self.assertEqual(redop.allreduce(1), SIZE)
