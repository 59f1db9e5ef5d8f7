"""Whole runs. Each exits with 0 only if every variant's result was right."""

import os
import re
import sys
from pathlib import Path

from driver import LIBRARY, QUICK, BenchTest, start
from toolbox import run_unittests

USUAL = "closure kernel redop-closure redop-kernel"


class Runs(BenchTest):
    def test_every_collective(self):
        for ranks, arguments, bus_factor, blocks in [
            (2, "", 1, 1),
            (3, "--in-place", 1, 1),
            (3, "--collective allreduce --mode throughput", 4 / 3, 1),
            (3, "--collective reduce_scatter_block --in-place --buffers fresh", 2 / 3, 3),
        ]:
            with self.subTest(arguments):
                rows = self.rows(ranks, QUICK, "--sizes 40k,8", arguments)
                self.assert_variants(rows, f"builtin control plain {USUAL} redop-alloc")
                self.assertEqual([row["count"] for row in rows], ["1"] * 8 + ["5120"] * 8)
                for row in rows:
                    median, rate = float(row["median_us"]), float(row["gb_per_s"])
                    self.assertEqual((row["ranks"], row["iterations"]), (str(ranks), "2"))
                    self.assertTrue(0 < float(row["min_us"]) <= median <= float(row["p95_us"]))
                    self.assertAlmostEqual(rate * median * 1e3 / int(row["bytes"]), blocks, 3)
                    self.assertAlmostEqual(float(row["bus_gb_per_s"]) / rate, bus_factor, 3)
                    self.assertGreater(float(row["ceiling_gb_per_s"]), 0)

    def test_scans_and_the_uneven_scatter(self):
        for arguments, bus_factor in [
            ("scan --op matmul", 1),
            ("exscan --in-place", 1),
            ("reduce_scatter --op record --in-place", 2 / 3),
        ]:
            with self.subTest(arguments):
                rows = self.rows(
                    3, QUICK, "--counts 1,45000 --variants redop-kernel --collective", arguments
                )
                last = rows[-1]
                self.assertEqual((last["variant"], last["hidden"]), ("redop-kernel", ""))
                self.assertEqual(last["collective"], arguments.split()[0])
                rates = float(last["bus_gb_per_s"]) / float(last["gb_per_s"])
                self.assertAlmostEqual(rates, bus_factor, 3)

    def test_requests(self):
        for ranks, arguments in [
            (3, "ireduce --op matmul --root 1"),
            (2, "iallreduce --op record"),
            (2, "reduce_init --in-place"),
            (2, "allreduce_init --buffers fresh"),
        ]:
            with self.subTest(arguments):
                rows = self.rows(
                    ranks,
                    QUICK,
                    "--counts 1,4500 --variants redop-kernel,redop-blocking --collective",
                    arguments,
                )
                self.assertEqual(rows[-1]["variant"], "redop-blocking")
                for row in rows:
                    self.assertEqual(row["collective"], arguments.split()[0])
                    self.assertTrue(0 <= float(row["hidden"]) < 1 and float(row["exposed_us"]) > 0)

    def test_other_memory_and_another_build(self):
        names = "redop-alone,redop-malloc,mpi-malloc,mpi-alloc-mem,other-closure,other-alloc"
        arguments = f"--sizes 8,200k --baseline other-kernel --variants {names} --other-build"
        rows = self.rows(2, QUICK, arguments, LIBRARY)
        self.assert_variants(rows, "other-kernel " + names.replace(",", " "))

    def test_the_bare_exchange(self):
        arguments = "--collective allreduce --sizes 8 --mode throughput --baseline bare-exchange"
        for ranks in 2, 3:
            rows = self.rows(ranks, QUICK, arguments, "--variants control,bare-lines")
            self.assert_variants(rows, "bare-exchange control bare-lines")

    def test_every_variant_of_reduce_local(self):
        rows = self.rows(1, QUICK, "--collective reduce_local --counts 1,999 --variants all")
        self.assert_variants(
            rows,
            "builtin control pmpi plain plain-o2 closure closure-libffi closure-thunk kernel "
            "redop-builtin redop-closure redop-kernel",
        )

    def test_other_ops_and_their_baselines(self):
        elementwise = f"plain {USUAL} redop-alloc"
        without_builtin = f"plain control {USUAL} redop-alloc"
        for ranks, arguments, variants in [
            (2, "--op min --type int32", f"builtin control {elementwise}"),
            (2, "--op maxloc --collective allreduce", f"builtin control {elementwise}"),
            (3, "--op matmul --root 1", without_builtin),
            (2, "--op capped", without_builtin),
            (2, "--type bfloat16", without_builtin),
            (2, "--op record --collective allreduce", f"separate control {elementwise}"),
            (2, "--op exact-sum", "in-order control vectorised exact"),
            (2, "--op exact-dot", "in-order control vectorised exact"),
            (3, "--op union", "allgatherv control tree-bcast redop-sorted"),
            (2, "--op sparse-sum", "allgatherv control tree-bcast redop-sorted"),
            (2, "--collective allreduce --variants redop-merge", "builtin redop-merge"),
            (1, "--op exact-sum-wide --baseline vectorised --variants exact", "vectorised exact"),
        ]:
            with self.subTest(arguments):
                rows = self.rows(ranks, QUICK, "--counts 1,4500", arguments)
                self.assert_variants(rows, variants)
                self.assertEqual(rows[-1]["baseline"], variants.split()[0])

    def test_the_table_and_the_time_budget(self):
        result = self.succeed(2, "-m 1k:2k --time 0.01 --variants kernel --progress --format table")
        for pattern in [
            r"# command: .*redop-bench -m 1k:2k --time",
            r"# MPI: +\S.*\d\.\d.*; 2 ranks on \d nodes?.*; binding: \w+",
            r"# CPU: +\S.*; instruction set: (baseline|avx2|avx512)",
            r"\n +2 KiB +kernel( +[\d.]+){6} +\[[\d.]+, [\d.]+\]\n",
            r"over builtin, geometric mean of 2 sizes:\n# +kernel +[\d.]+ +\[",
            r"# Ceiling.* GB/s at 2 KiB",
        ]:
            self.assertRegex(result.stdout, pattern)
        self.assertIn("size 2 of 2, 2 KiB", result.stderr)


class TheCheck(BenchTest):
    def test_a_wrong_op_is_caught_and_earlier_sizes_are_kept(self):
        arguments = "--sizes 64,128,256 --variants plain --root 1 --format table"
        result = start(2, QUICK, arguments, spy="wrong")
        self.assert_fails(result, "wrong result from plain at size 128 B, rank 1, index 3:")
        self.assertIn(" 64 B  plain", result.stdout)
        self.assertNotIn("128 B", result.stdout)

    def test_a_result_left_by_the_variant_before_does_not_pass(self):
        result = start(2, QUICK, "--sizes 8 --variants plain", spy="idle")
        self.assert_fails(result, "from plain at size 8 B, rank 0, index 0: .* (a5){8}, not")

    def test_a_scan_must_stop_at_its_own_rank(self):
        result = start(2, QUICK, "--collective scan --sizes 8 --variants plain", spy="total")
        self.assert_fails(result, "wrong result from plain at size 8 B, rank 0, index 0")

    def test_a_changed_send_buffer_is_caught(self):
        result = start(2, QUICK, "--sizes 8 --variants plain", spy="scribble")
        self.assert_fails(result, "plain wrote to its send buffer at size 8 B, rank 0, index 0")


class Refusals(BenchTest):
    def test_one_rank_speaks_before_any_timing(self):
        for arguments, pattern in [
            ("--bogus", "unknown option --bogus"),
            ("--root 3", "--root 3 is out of range: the ranks are 0 to 2"),
            ("--sizes 8,100T", "the size 100 TiB is beyond memory"),
            (f"--sizes 8 -o {self.folder}/no/such.csv", "cannot write .*such.csv: No such file"),
            ("--sizes 8 -o /dev/full", "cannot write /dev/full: No space"),
        ]:
            with self.subTest(arguments):
                result = start(3, arguments)
                self.assert_fails(result, pattern)
                self.assertNotRegex(result.stdout, "builtin|Speed-up")

    def test_another_build_must_be_one(self):
        for path, pattern in [
            (self.folder / "absent.so", "cannot read .*absent.so: No such file"),
            (__file__, "runs.py is no shared library"),
            (os.environ["BENCH_SPY"], "libspy.so is no (shared library|libredop.so)"),
        ]:
            self.assert_fails(start(1, "--other-build", Path(path)), pattern)

    def test_in_place_at_another_root_works_unless_mpich_would_crash(self):
        result = start(2, QUICK, "--sizes 4k --root 1 --in-place")
        if re.search(r"MPICH Version: 4\.[01]", self.succeed(0, "--info").stdout):
            self.assert_fails(result, "this MPICH crashes")
        else:
            self.assertEqual(result.returncode, 0, result.stderr)

    def test_a_refused_run_leaves_old_results_alone(self):
        path = self.folder / "old.csv"
        path.write_text("old")
        result = start(2, "--sizes 8 -o", path, env={"REDOP_ISA": "mmx"})
        self.assert_fails(result, 'REDOP_ISA is "mmx"')
        self.assertEqual(path.read_text(), "old")


run_unittests(sys.argv[1:])
