"""MPI's ops, ufuncs, records and the other ready-made ops."""

import math
from fractions import Fraction

import numpy as np
from common import LAST, RANK, SIZE, Case, comm, fold, inputs
from mpi4py import MPI

import redop


class MpiOps(Case):
    def test_built_in_ops(self):
        for op, function, codes in [
            (MPI.SUM, np.add, "bhilqBHILefdgFDG"),
            (MPI.PROD, np.multiply, "ifD"),
            (MPI.MIN, np.minimum, "bLd"),
            (MPI.BXOR, np.bitwise_xor, "Bl"),
            (MPI.LOR, np.logical_or, "?"),
        ]:
            for code in codes:
                every = inputs(9, code, low=0)
                self.same(redop.allreduce(every[RANK], op), fold(function, every))

    def test_maxloc(self):
        pair = np.dtype([("v", "d"), ("i", "i")], align=True)
        best = redop.allreduce(np.array([(RANK, RANK), (0, RANK)], pair), MPI.MAXLOC)
        self.assertEqual(best.tolist(), [(LAST, LAST), (0, 0)])

    def test_the_programs_own(self):
        def keep_left(left, right, datatype):
            np.frombuffer(right)[:] = np.frombuffer(left)

        op = MPI.Op.Create(keep_left)
        self.same(redop.allreduce(np.full(3, RANK + 1.0), op), np.ones(3))
        op.Free()


class Ufuncs(Case):
    def test_every_associative_ufunc_on_every_dtype_that_it_keeps(self):
        names = "add multiply minimum maximum fmin fmax gcd lcm bitwise_and bitwise_xor copysign"
        for ufunc in (getattr(np, name) for name in names.split()):
            for code in sorted({t[0] for t in ufunc.types if t[0] == t[1] == t[-1] != "O"}):
                every = inputs(70, code + "8[s]" if code in "mM" else code, high=4)
                self.same(redop.allreduce(every[RANK], ufunc), fold(ufunc, every))

    def test_the_dtype_is_the_ufuncs(self):
        every = inputs(40000, np.int32)
        found = redop.allreduce(every[RANK], np.logaddexp)
        np.testing.assert_allclose(found, np.log(sum(np.exp(x) for x in every)), rtol=1e-13)
        self.same(redop.allreduce([0.5, RANK], np.logical_and), [True, False])

    def test_one_that_does_not_commute(self):
        self.same(redop.allreduce(np.full(9000, RANK + 1.0), np.copysign), np.ones(9000))

    def test_a_loop_that_raises(self):
        x = np.array([2, -1]) if RANK == LAST else np.array([2, 1])
        with self.assertRaises((ValueError, redop.OpError)) as caught:
            redop.allreduce(x, np.power)
        self.assertIn(True, comm.allgather("negative integer" in str(caught.exception)))


class Records(Case):
    FIELDS = [
        ("flag", "?"),
        ("energy", "f8"),
        ("n", "i2", 3),
        ("dt", "f4"),
        ("z", "c8"),
        ("id", "i4"),
    ]
    RULES = {"flag": "or", "energy": "sum", "n": "max", "dt": "min", "z": "sum"}
    FUNCTIONS = {"or": np.logical_or, "sum": np.add, "max": np.maximum, "min": np.minimum}

    def rows(self, dtype, count):
        every = [np.zeros(count, dtype) for _ in range(SIZE)]
        for name in dtype.names:
            for rows, values in zip(every, inputs(every[0][name].shape, int, low=0), strict=True):
                rows[name] = values
        expected = every[RANK].astype(dtype.newbyteorder("="))
        for name, rule in self.RULES.items():
            expected[name] = fold(self.FUNCTIONS[rule], [rows[name] for rows in every])
        return every[RANK], expected

    def test_packed_aligned_and_swapped(self):
        packed = np.dtype(self.FIELDS)
        for dtype in (packed, np.dtype(self.FIELDS, align=True), packed.newbyteorder()):
            op = redop.record(dtype, **self.RULES)
            for count in (SIZE, SIZE * 3000):
                rows, expected = self.rows(dtype, count)
                self.same(redop.allreduce(rows, op), expected)
                self.same(redop.reduce_scatter(rows, op), np.split(expected, SIZE)[RANK])
                self.same(redop.allreduce(rows, op, out=rows).astype(expected.dtype), expected)

    def test_the_other_fields_of_a_view_are_left_alone(self):
        @redop.op(np.dtype(self.FIELDS)[["energy", "dt"]], commutes=True)
        def function(a, b):
            return a["energy"] + b["energy"], min(a["dt"], b["dt"])

        for op in (function, redop.record(function.dtype, energy="sum", dt="min")):
            for step in (1, 2):
                rows, reduced = self.rows(np.dtype(self.FIELDS), 8)
                expected, view = rows.copy(), rows[["energy", "dt"]][::step]
                for name in view.dtype.names:
                    expected[name][::step] = reduced[name][::step]
                redop.allreduce(view, op, out=view)
                self.same(rows, expected)

    def test_nested_indexed_and_exact_fields(self):
        dtype = [
            ("at", [("x", "f"), ("y", "i8")], 2),
            ("best", redop.INDEXED64),
            ("e", redop.ACCUMULATOR),
        ]
        row = np.zeros((), dtype)
        row["at"], row["best"] = (1, 2), redop.indexed(RANK, 10 * RANK)
        row["e"] = redop.accumulate([1e100, 1, -1e100])
        total = redop.allreduce(row, redop.record(dtype, at="sum", best="max", e="sum"))
        self.assertEqual(total["at"].tolist(), [(SIZE, 2 * SIZE)] * 2)
        self.assertEqual((total["best"]["index"], redop.rounded(total["e"])), (10 * LAST, SIZE))

    def test_what_is_refused(self):
        self.assertRaisesRegex(ValueError, "no field 'e'", redop.record, self.FIELDS, e="sum")
        self.assertRaisesRegex(ValueError, "'dt'.*'bitor'", redop.record, self.FIELDS, dt="bitor")
        self.assertRaisesRegex(ValueError, "'flag'", redop.record, self.FIELDS, flag="sum")
        self.assertRaisesRegex(TypeError, "cannot reduce", redop.record, [("t", "M8[s]")], t="min")
        op = redop.record([("a", "f8"), ("b", "f8")], a="sum", b="max")
        self.assertRaises(TypeError, redop.allreduce, np.zeros(1, [("b", "f8"), ("a", "f8")]), op)


class ReadyMade(Case):
    def test_extremes(self):
        x = np.array([np.nan if RANK == 0 else RANK, -RANK])
        self.same(redop.allreduce(x, redop.minimum()), [np.nan, -LAST])
        self.same(redop.allreduce(x, redop.maximum(nan="ignore")), [LAST, 0.0])
        for dtype in (np.float32, np.float64):
            pairs = redop.indexed(x.astype(dtype), RANK)
            self.same(redop.allreduce(pairs, redop.argmin(dtype, nan="ignore"))["index"], [1, LAST])
            self.same(redop.allreduce(pairs, redop.argmax(pairs.dtype))["index"], [0, 0])

    def test_top_k(self):
        every = np.random.default_rng(1).random((SIZE, 4))
        mine = redop.select_top_k(every[RANK], 5, 4 * RANK)
        self.assertEqual(mine["index"][-1], redop.NO_INDEX)
        self.same(redop.allreduce(mine, redop.top_k(5))["index"], np.argsort(-every.ravel())[:5])
        mine = redop.select_top_k(every[RANK], 2, np.arange(4) + 4 * RANK, largest=False)
        least = redop.allreduce(np.stack([mine] * 3), redop.top_k(2, largest=False))
        self.same(least["index"], [np.argsort(every.ravel())[:2]] * 3)
        self.assertRaisesRegex(ValueError, "ends in", redop.allreduce, mine, redop.top_k(1))

    def test_moments(self):
        every = inputs((20, 3))
        for axis in (None, 0):
            found = redop.allreduce(redop.moments_of(every[RANK], axis), redop.moments())
            for name, function in {"mean": np.mean, "variance": np.var, "max": np.max}.items():
                np.testing.assert_allclose(found[name], function(np.concatenate(every), axis))

    def test_bfloat16(self):
        bits = (np.float32([1.5]).view("u4") >> 16).astype("u2")
        total = redop.allreduce(bits, redop.bfloat16_sum())
        self.same((total.astype("u4") << 16).view("f"), np.float32([1.5 * SIZE]))

    def test_exact_sums_and_dots(self):
        random = np.random.default_rng(2)
        x, y = random.normal(size=(2, SIZE, 30)) * 10.0 ** random.integers(-90, 90, (2, SIZE, 30))
        dot = float(sum(Fraction(a) * Fraction(b) for a, b in zip(x.flat, y.flat, strict=True)))
        self.assertEqual(redop.exact_sum(x[RANK, ::-1]), math.fsum(x.flat))
        self.assertEqual(redop.exact_dot(x[RANK], y[RANK].astype(">f8")), dot)
        self.assertEqual(redop.exact_dot([], []), 0)
        sums = redop.allreduce(redop.accumulate(x[RANK, None], axis=0), redop.accumulator_sum())
        self.same(redop.rounded(sums), [math.fsum(column) for column in x.T])
        dots = redop.allreduce(redop.accumulate(x[RANK], y[RANK]), redop.accumulator_sum(dot=True))
        self.assertEqual(redop.rounded(dots), dot)
        self.assertRaisesRegex(ValueError, "exactly", redop.exact_sum, [2**53 + 1])
        self.assertRaisesRegex(ValueError, "shape", redop.exact_dot, [1, 2], [1])

    def test_quantiles(self):
        every = [np.random.default_rng(rank).normal(size=100 * rank) for rank in range(SIZE)]
        q = [0, 0.25, 0.5, 1]
        expected = np.quantile(np.concatenate(every), q, method="lower")
        self.same(redop.quantiles(every[RANK], q, relative_error=0), expected)
        np.testing.assert_allclose(redop.quantiles(every[RANK], 0.5), expected[2], rtol=0.001)
        self.assertEqual(redop.quantiles([np.nan, 1], 0.5, nan="ignore"), 1)
        self.assertRaisesRegex(ValueError, "from 0 to 1", redop.quantiles, [1], 50)


class Merges(Case):
    def test_sets(self):
        for count in (8, 40000):
            every = inputs(count, np.int64, low=-count // 2, high=count // 2)
            self.same(redop.allreducev(every[RANK], redop.union()), fold(np.union1d, every))
            common = redop.reducev(every[RANK], redop.intersection(), root=LAST)
            self.same(common, fold(np.intersect1d, every) if RANK == LAST else None)
        ids = redop.allreducev({2**64 - 1, 3} if RANK else [], redop.union(np.uint64))
        self.assertEqual(ids.tolist(), [3, 2**64 - 1])
        self.assertRaisesRegex(TypeError, "float64", redop.allreducev, [0.5], redop.union())

    def test_sparse_sums(self):
        given = ([9, RANK, 9], [1, 2, 3]) if RANK % 2 else {RANK: 2, 9: 4}
        for dtype in (np.float64, np.int64):
            total = redop.allreducev(given, redop.sparse_sum(dtype))
            self.assertEqual(total.tolist(), [*((r, 2) for r in range(SIZE)), (9, 4 * SIZE)])
            self.assertEqual(total["value"].dtype, dtype)
            self.same(redop.allreducev(total, redop.sparse_sum(dtype), MPI.COMM_SELF), total)

    def test_functions(self):
        join = redop.merge(bytes, pure=True)(lambda a, b, gap: a + gap + b)
        expected = b", ".join(b"x" * rank for rank in range(SIZE))
        self.assertEqual(redop.allreducev(b"x" * RANK, join(gap=b", ")), expected)
        stack = redop.merge((np.int16, 2))(lambda a, b: np.concatenate([a, b]))
        rows = [[rank, 7] for rank in range(SIZE) for _ in range(rank)]
        self.same(redop.allreducev([[RANK, 7]] * RANK, stack), np.int16(rows))

    def test_a_function_that_raises(self):
        with self.assertRaises((ZeroDivisionError, redop.OpError)) as caught:
            redop.allreducev(b"", redop.merge(bytes)(lambda a, b: 1 / 0))
        self.assertIn(ZeroDivisionError, comm.allgather(type(caught.exception)))
