"""Nonblocking and persistent requests."""

import gc
import threading
import weakref

import numpy as np
from common import LAST, RANK, SIZE, Case, comm, inputs

import redop


@redop.op(np.float64, commutes=True)
def add(a, b):
    if np.any(a < 0) or np.any(b < 0):
        raise ArithmeticError(float(np.min([a, b])))
    return a + b


class Requests(Case):
    def test_many_at_once_with_temporary_inputs(self):
        every = inputs(40000)
        requests = [redop.iallreduce(every[RANK][: 10**i] * i, add) for i in range(6)]
        rooted = redop.ireduce(every[RANK] * 1, root=LAST)
        litter = [np.full(10**i, -1.0) for i in range(6)]
        while not rooted.test():
            pass
        self.same(rooted.wait(), sum(every) if RANK == LAST else None)
        for i, found in reversed(list(enumerate(redop.waitall(requests)))):
            self.same(found, sum(every)[: 10**i] * i)
            self.assertIs(requests[i].wait(), found)
        del litter

    def test_a_start_does_not_wait_and_mpis_own_calls_make_progress(self):
        x = np.ones(100000)
        if RANK > 0:
            comm.recv(source=0)
        request = redop.iallreduce(x, add)
        if RANK == 0:
            self.assertFalse(request.test())
            for rank in range(1, SIZE):
                comm.send(None, rank)
            comm.recv(source=LAST)
        self.same(request.wait(), x * SIZE)
        if RANK == LAST:
            comm.send(None, 0)

    def test_a_dropped_request_ends_and_lets_go(self):
        x, out = np.ones(50000), np.zeros(100000)
        watch = weakref.ref(x)
        redop.iallreduce(x, add, out=out[::2])
        del x
        gc.collect()
        while redop.iallreduce(watch() is not None, np.logical_or).wait():
            pass
        self.same(out, np.tile([SIZE, 0.0], 50000))

    def test_each_request_gets_its_own_exception(self):
        requests = [redop.iallreduce([value], add) for value in (-1.0, 1.0, -2.0)]
        for value, request in ((-2, requests[2]), (-1, requests[0])):
            with self.assertRaises((ArithmeticError, redop.OpError)) as caught:
                request.wait()
            if isinstance(caught.exception, ArithmeticError):
                self.assertEqual(caught.exception.args, (value,))
        self.same(requests[1].wait(), [float(SIZE)])

    def test_persistent_requests_read_their_input_at_each_start(self):
        for count in (4, 20000):
            x = np.zeros(count)
            plain, strided = redop.allreduce_init(x, add), redop.reduce_init(x[::2], root=LAST)
            self.assertIsNone(plain.wait())
            for step in range(3):
                x[:] = step
                totals = redop.waitall([plain.start(), strided.start()])
                self.same(totals[0], x * SIZE)
                self.same(totals[1], x[::2] * SIZE if RANK == LAST else None)
        self.assertRaisesRegex(redop.Error, "active", plain.start().start)
        plain.wait()
        self.assertRaisesRegex(TypeError, "must be an array", redop.allreduce_init, [1.0])

    def test_threads_on_their_own_communicators(self):
        totals = []

        def work(own):
            for turn in range(10):
                op = redop.op(float)(lambda a, b: a + b)
                request = redop.iallreduce(np.ones(3000), op, own)
                totals.append(redop.allreduce(1.0, op, own) + request.wait()[turn])

        comms = [comm.Dup() for _ in range(3)]
        threads = [threading.Thread(target=work, args=[own]) for own in comms]
        for thread in threads:
            thread.start()
        for thread, own in zip(threads, comms, strict=True):
            thread.join()
            own.Free()
        self.assertEqual(totals, [2 * SIZE] * 30)
