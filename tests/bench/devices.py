"""--device, with the stand-in CUDA driver or LLVM's offload device."""

import sys

from driver import QUICK, BenchTest, start
from toolbox import run_unittests

SMALL = f"{QUICK} --counts 1,4500"


class Cuda(BenchTest):
    def test_device_buffers(self):
        for ranks, arguments in [(1, "reduce_local"), (2, "allreduce --in-place")]:
            leaks = {"STANDIN_LEAKS": "fail"}
            rows = self.rows(ranks, SMALL, "--device cuda --collective", arguments, env=leaks)
            self.assert_variants(rows, "host-route control device-copy device-resident")
            self.assertNotEqual(rows[0]["device_name"], "")

    def test_a_persistent_request(self):
        arguments = "--device cuda --collective allreduce_init"
        rows = self.rows(2, SMALL, arguments)
        self.assert_variants(rows, "host-route control device-copy device-resident")

    def test_no_device_and_no_device_memory(self):
        for env, pattern in [
            ({"STANDIN_DEVICES": "0"}, "--device cuda: "),
            ({"STANDIN_FAIL": "cuMemAlloc:2"}, "cuMemAlloc"),
        ]:
            self.assert_fails(start(2, SMALL, "--device cuda", env=env), pattern)


class Mic(BenchTest):
    def test_transfer_and_kernel_apart(self):
        for ranks, collective in [(1, "reduce_local"), (2, "reduce")]:
            rows = self.rows(ranks, SMALL, "--device mic --collective", collective)
            self.assert_variants(
                rows, "redop-kernel control device-resident device-transfer device-staged"
            )

    def test_offload_turned_off(self):
        result = start(2, SMALL, "--device mic", env={"OMP_TARGET_OFFLOAD": "disabled"})
        self.assert_fails(result, "--device mic: ")


run_unittests(sys.argv[1:])
