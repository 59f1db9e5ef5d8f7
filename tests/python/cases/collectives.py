import inspect
import threading

import numpy as np
from common import LAST, RANK, SIZE, Case, comm, fold, inputs
from mpi4py import MPI

import redop


@redop.op(np.int64)
def digits(a, b):
    """Writes b's digits after a's, so the result shows the order."""
    return a * 10 ** (1 + np.log10(b).astype(np.int64)) + b


class Collectives(Case):
    def test_each_at_short_and_long_lengths(self):
        for shape in [(SIZE,), (2 * SIZE, 3), (SIZE * 30000,)]:
            for op, function in [
                (MPI.SUM, np.add),
                (np.maximum,) * 2,
                (digits, digits.__wrapped__),
            ]:
                every = inputs(shape, np.int64)
                x, total = every[RANK], fold(function, every)
                for _ in range(2):
                    self.same(redop.allreduce(x, op, comm), total)
                self.same(redop.scan(x, op), fold(function, every[: RANK + 1]))
                self.same(redop.exscan(x, op), fold(function, every[:RANK]) if RANK else None)
                self.same(redop.reduce(x, op, root=LAST), total if RANK == LAST else None)
                self.same(redop.reduce_scatter_block(x, op), np.split(total, SIZE)[RANK])
                self.same(redop.reduce_scatter(x[1:], op), np.array_split(total[1:], SIZE)[RANK])
                counts = [0] * LAST + [len(x)]
                self.same(redop.reduce_scatter(x, op, counts=counts), total[: counts[RANK]])
                self.same(x, inputs(shape, np.int64)[RANK])

    def test_out_is_returned_and_may_be_the_input(self):
        every = inputs(700)
        for function, last in [(redop.allreduce, SIZE), (redop.scan, RANK + 1)] * 2:
            x, out = every[RANK].copy(), np.empty(700)
            self.assertIs(function(x, out=out), out)
            self.assertIs(function(x, out=x), x)
            self.same(out, sum(every[:last]))
            self.same(x, out)
        x = every[RANK].copy()
        redop.reduce(x, out=x)
        self.same(x, every[RANK] if RANK else sum(every))
        x = every[RANK].copy()
        redop.exscan(x, out=x)
        self.same(x, sum(every[:RANK]) if RANK else every[0])

    def test_reduce_local(self):
        a, b = np.array([1, 2, 3]), np.array([4, 0, 5, 0, 6, 0])
        redop.reduce_local(a, b[::2], digits)
        self.same(b, [14, 0, 25, 0, 36, 0])
        self.same(redop.reduce_local(a, a, digits), [11, 22, 33])

    def test_another_communicator(self):
        half = comm.Split(RANK % 2)
        self.assertEqual(redop.allreduce(RANK, comm=half), sum(range(RANK % 2, SIZE, 2)))
        half.Free()
        with self.assertRaisesRegex(ValueError, "freed"):
            redop.allreduce(np.ones(1), comm=half)
        with self.assertRaisesRegex(TypeError, "comm is"):
            redop.allreduce(np.ones(1), comm, np.add)

    def test_other_threads_run_while_one_waits(self):
        """Rank 0 can send only if its waiting thread has let go of the interpreter."""
        own = comm.Dup()
        x, has_started = np.ones(1), threading.Event()
        redop.allreduce(x, comm=own)
        if RANK == 0:
            thread = threading.Thread(
                target=lambda: (has_started.set(), redop.allreduce(x, comm=own, out=x))
            )
            thread.start()
            has_started.wait()
            thread.join(0.05)
        comm.bcast(None)
        thread.join() if RANK == 0 else redop.allreduce(x, comm=own, out=x)
        self.same(x, [float(SIZE)])
        own.Free()

    def test_the_shortcut_looks_like_a_function(self):
        self.assertEqual(
            list(inspect.signature(redop.allreduce).parameters), ["x", "op", "comm", "out"]
        )
        self.assertIn("every rank", redop.allreduce.__doc__)
        x = np.ones(1)
        redop.allreduce(x)
        for wrong in ({"x": x}, {"root": 0}):
            self.assertRaises(TypeError, redop.allreduce, x, **wrong)

    def test_shared_arrays(self):
        x = redop.zeros((300, 200), np.float32)
        self.same(x, np.zeros((300, 200), np.float32))
        self.assertEqual(x.ctypes.data % 64, 0)
        with open("/proc/self/maps") as maps:
            spans = [line.split()[0].split("-") for line in maps if "memfd" in line]
        self.assertTrue(any(int(a, 16) <= x.ctypes.data < int(b, 16) for a, b in spans))
        view = x[100:]
        del x
        view += RANK
        self.same(redop.allreduce(view, out=view), np.full((200, 200), sum(range(SIZE)), "f"))
        self.assertEqual(redop.empty(0).shape, (0,))
        self.assertRaises(TypeError, redop.empty, 3, object)
        self.assertRaises(ValueError, redop.empty, (-1, -1))
