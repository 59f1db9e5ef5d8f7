"""Device arrays, on the stand-in driver, whose memory faults if the host touches it."""

import ctypes
from ctypes import byref, c_size_t, c_uint64, c_void_p

import numpy as np
from common import LAST, RANK, SIZE, Case, fold, inputs
from mpi4py import MPI

import redop

cuda = ctypes.CDLL("libcuda.so.1")
cuda.standin_calls.restype = ctypes.c_long
DEVICE = RANK % 2
capsule_pointer = ctypes.PYFUNCTYPE(c_void_p, ctypes.py_object, ctypes.c_char_p)(
    ("PyCapsule_GetPointer", ctypes.pythonapi)
)


def call(name, *arguments):
    assert getattr(cuda, name)(*arguments) == 0, name


def setUpModule():
    context = c_void_p()
    call("cuInit", 0)
    call("cuDevicePrimaryCtxRetain", byref(context), DEVICE)
    call("cuCtxSetCurrent", context)


class Memory:
    """Its upload is only queued, as another package's work would be."""

    def __init__(self, values):
        self.host, self.address = np.array(values), c_uint64()
        call("cuMemAlloc_v2", byref(self.address), c_size_t(max(self.host.nbytes, 1)))
        self.copy(self.address, c_uint64(self.host.ctypes.data))

    def copy(self, to, source):
        if self.host.size:
            call("cuMemcpyAsync", to, source, c_size_t(self.host.nbytes), None)

    def get(self):
        values = np.empty_like(self.host)
        self.copy(c_uint64(values.ctypes.data), self.address)
        call("cuCtxSynchronize")
        return values


class ByInterface(Memory):
    changes = {}

    @property
    def __cuda_array_interface__(self):
        data = {"data": (self.address.value, False), "version": 3}
        return self.host.__array_interface__ | data | self.changes


def empty_like(model, shape):
    """As CuPy has."""
    return ByInterface(np.zeros(shape, model.host.dtype))


class ByDlpack(Memory):
    def __dlpack_device__(self):
        return 2, DEVICE

    def __dlpack__(self, **options):
        """NumPy's own capsule, pointed at the device."""
        capsule = self.host.__dlpack__(**options)
        name, offset = (b"dltensor_versioned", 32) if options else (b"dltensor", 0)
        tensor = capsule_pointer(capsule, name) + offset
        c_uint64.from_address(tensor).value = self.address.value
        (ctypes.c_int32 * 2).from_address(tensor + 8)[:] = self.__dlpack_device__()
        return capsule

    def new_empty(self, shape):
        """As PyTorch has."""
        return ByDlpack(np.zeros(shape, self.host.dtype))


class ByOldDlpack(ByDlpack):
    def __dlpack__(self):
        return super().__dlpack__()


class Devices(Case):
    def test_a_sum_runs_on_the_device(self):
        for kind in (ByInterface, ByDlpack, ByOldDlpack):
            for shape in ((0,), (2, 3), (30000,)):
                every = inputs(shape, np.float32)
                x, launches = kind(every[RANK]), cuda.standin_calls(b"cuLaunchKernel")
                self.same(redop.allreduce(x).get(), sum(every))
                self.same(redop.reduce_scatter(x).get(), np.array_split(sum(every), SIZE)[RANK])
                self.assertIs(redop.iallreduce(x, out=x).wait(), x)
                self.same(x.get(), sum(every))
            self.assertGreater(cuda.standin_calls(b"cuLaunchKernel"), launches)

    def test_host_and_device_arrays_mix(self):
        every = inputs(30000, np.float32)
        x = ByDlpack(every[RANK])
        self.same(redop.allreduce(x if RANK else every[0], out=np.empty(30000, "f")), sum(every))
        self.same(redop.allreduce(every[RANK], out=x).get(), sum(every))

    def test_a_ready_made_op(self):
        pairs = ByInterface(redop.indexed(np.float32([RANK, -RANK]), RANK))
        self.same(redop.allreduce(pairs, redop.argmax("f")).get()["index"], [LAST, 0])

    def test_other_ops_combine_on_the_host(self):
        every = inputs(5000, np.int64)
        for op, function in [
            (np.gcd,) * 2,
            (MPI.BXOR, np.bitwise_xor),
            (redop.op(int)(max), np.fmax),
        ]:
            self.same(redop.allreduce(ByDlpack(every[RANK]), op).get(), fold(function, every))

    def test_what_is_refused(self):
        x = ByInterface(np.ones((2, 2), "f"))
        for words, changes in [
            ("contiguous", {"strides": (4, 8)}),
            ("byte order", {"typestr": ">f4"}),
            ("read-only", {"data": (x.address.value, True)}),
            ("mask", {"mask": x}),
        ]:
            x.changes = changes
            self.assertRaisesRegex((TypeError, ValueError), words, redop.allreduce, x, out=x)
        x = ByDlpack(np.ones((2, 2), "f", order="F"))
        self.assertRaisesRegex(ValueError, "C order", redop.allreduce, x)
        self.assertRaisesRegex(TypeError, "host memory", redop.exact_sum, x)
        x = ByDlpack(np.ones(2, "f"))
        x.host.flags.writeable = False
        self.assertRaisesRegex(ValueError, "read-only", redop.allreduce, x, out=x)
