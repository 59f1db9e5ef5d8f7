"""Python functions as ops. compiled.py runs the first class again, with Numba."""

import gc
import traceback
import weakref

import numpy as np
from common import LAST, RANK, SIZE, Case, comm, fold, inputs
from mpi4py import MPI

import redop


@redop.op(np.float32, commutes=True)
def capped(a, b, cap):
    return min(a + b, cap)


@redop.op(np.int64)
def picky(a, b, weights):
    if a == 13 or b == 13:
        raise KeyError("unlucky")
    return a + b + weights[1]


class EitherWay(Case):
    def test_parameters(self):
        for count in (1, 100, 200000):
            every = inputs(count, np.float32)
            for cap in (4.0, 7.5):
                expected = np.minimum(sum(every), np.float32(cap))
                self.same(redop.allreduce(every[RANK], capped(cap=cap)), expected)
                x = every[RANK].copy()
                self.same(redop.allreduce(x, capped(cap), out=x), expected)
        self.assertRaisesRegex(TypeError, "'cap'", redop.allreduce, [1], capped)
        self.assertRaisesRegex(TypeError, "'cup'", capped, cap=1, cup=1)

    def test_mpi4pys_own_calls_with_many_ops(self):
        ops = [capped(cap=float(cap)).mpi for cap in range(40)]
        for cap, op in enumerate(ops):
            y = np.full(3, 10, np.float32)
            comm.Allreduce(MPI.IN_PLACE, y, op)
            self.same(y, np.full(3, min(cap, 10 * SIZE), np.float32))
        self.assertIsInstance(ops[0], MPI.Op)
        self.assertTrue(ops[0].Is_commutative())

    def test_an_exception_reaches_its_rank_with_its_traceback(self):
        op = picky(weights=np.zeros(2, int))
        for count in (1, 50000):
            x = np.ones(count, int)
            x[-1] = 13 if RANK == LAST else 1
            for run in (redop.allreduce, lambda *given: redop.iallreduce(*given).wait()):
                try:
                    run(x, op)
                    outcome = "nothing"
                except KeyError:
                    outcome = "own" if "in picky" in traceback.format_exc() else "no traceback"
                except redop.OpError:
                    outcome = "other's"
                self.assertEqual(set(comm.allgather(outcome)) - {"other's"}, {"own"})

    def test_an_array_parameter_is_copied(self):
        weights = np.array([0, 100])
        op = picky(weights)
        weights[1] = 0
        self.same(redop.allreduce([1, 1], op), [SIZE + 100 * LAST] * 2)

    def test_records_and_operands_that_are_changed(self):
        line = np.dtype([("scale", "i2"), ("shift", "f8")])

        @redop.op(line)
        def compose(a, b):
            a["shift"] = a["shift"] * b["scale"] + b["shift"]
            return a["scale"] * b["scale"], a["shift"]

        x = np.array([(2, RANK)] * 5, line)
        shift = fold(lambda a, b: 2 * a + b, range(SIZE))
        self.assertEqual(redop.allreduce(x, compose).tolist(), [(2**SIZE, shift)] * 5)
        self.assertEqual(x.tolist(), [(2, RANK)] * 5)
        comm.Allreduce(MPI.IN_PLACE, [x, compose.mpi_type], compose.mpi)
        self.assertEqual(x.tolist(), [(2**SIZE, shift)] * 5)

    def test_elements_with_axes(self):
        @redop.op((np.int64, 2))
        def span(a, b):
            a[0], a[1] = min(a[0], b[0]), max(a[1], b[1])
            return a

        x = np.array([[RANK, RANK], [-RANK, 5]])
        self.same(redop.allreduce(x, span), [[0, LAST], [-LAST, 5]])
        self.same(x, [[RANK, RANK], [-RANK, 5]])


class InPython(Case):
    def test_it_gets_whole_arrays(self):
        calls = []

        @redop.op(np.float32)
        def counted(a, b):
            calls.append(a)
            return max(a, b)

        redop.allreduce(np.ones(20000, np.float32), counted)
        self.assertLess(len(calls), 100)

    def test_functions_that_mean_something_else_on_arrays(self):
        every = inputs(30)
        for function in (
            lambda a, b: np.max([a, b]),
            lambda a, b: np.sort([a, b])[1],
            lambda a, b: a if a > b else b,
            max,
        ):
            self.same(redop.allreduce(every[RANK], redop.op(float)(function)), np.max(every, 0))

    def test_results_that_do_not_fit(self):
        for function, words in [(lambda a, b: a / b, "float64"), (lambda a, b: None, "None")]:
            with self.assertRaisesRegex(TypeError, words):
                redop.reduce_local(np.ones(3, int), np.ones(3, int), redop.op(int)(function))
        with self.assertRaises(ImportError):
            redop.allreduce(1, redop.op(int, jit=True)(max))

    def test_an_op_lives_as_long_as_it_is_needed_and_no_longer(self):
        class Data:
            step = 1

        add = redop.op(float)(lambda a, b, data: a + b + data.step)
        data, x = Data(), np.ones(90000)
        watch = weakref.ref(data)
        request = comm.Iallreduce(MPI.IN_PLACE, x, add(data).mpi)
        del data
        gc.collect()
        redop.scan(1)
        request.Wait()
        self.same(x, np.full(90000, 2.0 * SIZE - 1))
        for _ in range(600):
            self.assertTrue(add(Data()).mpi)
        self.assertIsNone(watch())

    def test_a_ufunc_and_a_record_in_mpi4pys_calls(self):
        x = np.full(2, 12 * (RANK + 2))
        op = redop.op(x.dtype)(np.gcd).mpi
        op.Free()
        comm.Allreduce(MPI.IN_PLACE, x, op)
        self.same(x, [12, 12])
        rows = np.ones(2, [("a", "u1"), ("b", "f8")])
        record = redop.record(rows.dtype, a="max", b="sum")
        comm.Allreduce(MPI.IN_PLACE, [rows, record.mpi_type], record.mpi)
        self.assertEqual(rows.tolist(), [(1, SIZE)] * 2)
