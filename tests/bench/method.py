"""The method and the result files, seen through spy.c."""

import itertools
import json
import os
import re
import shlex
import sys
import unittest
from pathlib import Path

from driver import HAS_JSON, LIBRARY, QUICK, BenchTest, read_csv, start
from toolbox import run_unittests

SAMPLES = Path(__file__).parent / "samples"
needs_json = unittest.skipUnless(HAS_JSON, "built without Jansson")


class Method(BenchTest):
    def test_a_time_is_the_slowest_ranks(self):
        arguments = "--sizes 8 -i 45 --variants control,plain"
        for mode, batched in ("latency", False), ("throughput", True):
            builtin, control, plain = self.rows(3, arguments, "--mode", mode, spy="clock")
            self.assertEqual((plain["iterations"], plain["rounds"]), ("45", "30"))
            self.assertEqual(plain["calls_per_iteration"] != "1", batched)
            for row, name, expected in [
                (builtin, "median_us", 12),
                (plain, "min_us", 3),
                (plain, "p95_us", 3),
                (plain, "added_us", -9),
                (plain, "speedup", 4),
                (plain, "speedup_low", 4),
                (control, "speedup_high", 1),
            ]:
                self.assertAlmostEqual(float(row[name]), expected, delta=0.002, msg=name)

    def test_the_share_hidden_behind_computing(self):
        arguments = "--collective ireduce --sizes 8 -i 2 -x 0 --variants plain,mpi-blocking"
        rows = self.rows(1, arguments, spy="clock")
        for row, exposed, hidden in zip(rows, (1, 4, 4), (0.75, 0, 0), strict=True):
            expected = {"median_us": 4, "computing_us": 8, "exposed_us": exposed, "hidden": hidden}
            for name, value in expected.items():
                self.assertAlmostEqual(float(row[name]), value, delta=0.005, msg=name)
        table = self.succeed(1, arguments, "--format table", spy="clock").stdout
        self.assertRegex(table, r"exposed us +hidden +speed-up.*\n.* builtin .* 1\.00\d +75% ")

    def test_a_scatters_blocks_are_uneven(self):
        arguments = "--collective reduce_scatter --counts 1,10 --variants plain"
        lines = self.succeed(3, QUICK, arguments, spy="log").stderr.splitlines()
        blocks = {line for line in lines if line.startswith("blocks")}
        self.assertEqual(blocks, {"blocks 2 1 0", "blocks 15 10 5"})

    def test_mallocs_buffers_are_those_of_each_size(self):
        arguments = "--sizes 8,1M --baseline mpi-malloc --variants control --root 0"
        lines = self.succeed(1, QUICK, arguments, spy="log").stderr.splitlines()
        buffers = {int(line.split()[2], 16) for line in lines if line.startswith("call ")}
        self.assertEqual(len(buffers), 2)

    def test_another_build_calls_its_own_functions(self):
        arguments = "--op record --counts 1 --variants other-kernel --other-build"
        log = self.folder / "linker"
        env = {"LD_DEBUG": "bindings", "LD_DEBUG_OUTPUT": str(log)}
        row = self.rows(1, QUICK, arguments, LIBRARY, env=env)[1]
        self.assertEqual((row["variant"], row["other_build"]), ("other-kernel", str(LIBRARY)))
        text = "".join(path.read_text() for path in self.folder.iterdir())
        targets = re.findall(r"binding file (/proc/self/fd/\d+) .* to (\S+) .* `redop_", text)
        self.assertGreater(len(targets), 20)
        self.assertEqual([target for source, target in targets if target != source], [])

    def timed_calls(self, arguments):
        """Less the two checks at each end: variant, buffer and first input."""
        common = "--sizes 8 -i 20 -x 0 --variants plain --root 0"
        result = self.succeed(1, common, arguments, spy="log")
        lines = result.stderr.splitlines()
        return [line.split()[1:] for line in lines if line.startswith("call ")][2:-2]

    def test_hot_buffers_are_shared_and_turns_are_shuffled(self):
        calls = self.timed_calls("")[2:]
        self.assertEqual(len({(buffer, value) for _, buffer, value in calls}), 1)
        # A turn is two untimed calls and a timed one.
        turns = [name for name, _, _ in calls[::3]]
        self.assertEqual([name for name, _, _ in calls], [n for n in turns for _ in range(3)])
        self.assertEqual(
            set(zip(turns[::2], turns[1::2], strict=True)),
            {("builtin", "user"), ("user", "builtin")},
        )
        self.assertEqual(len(turns), 40)

    def test_rotating_buffers_are_never_reused(self):
        buffers = [int(buffer, 16) for _, buffer, _ in self.timed_calls("--buffers rotate")]
        self.assertEqual(len({buffer // 64 for buffer in buffers}), len(buffers))

    def test_fresh_buffers_are_rewritten(self):
        calls = self.timed_calls("--buffers fresh")
        self.assertTrue(all(a[1] == b[1] and a[2] != b[2] for a, b in itertools.pairwise(calls)))

    def test_too_many_ranks_and_unbound_ranks_get_warnings(self):
        cpus = os.sched_getaffinity(0)
        if len(cpus) < 2:
            self.skipTest("it needs two CPUs")
        os.sched_setaffinity(0, [min(cpus)])
        try:
            crowded = self.succeed(2, QUICK, "--sizes 8 --variants control -o -").stderr
        finally:
            os.sched_setaffinity(0, cpus)
        self.assertIn("ranks outnumber cores", crowded)
        self.assertNotIn("unbound", crowded)
        free = self.succeed(2, QUICK, "--sizes 8 --variants control -o -").stderr
        # Two CPUs may be the threads of one core.
        self.assertRegex(free, "ranks are unbound|ranks outnumber cores")


class Files(BenchTest):
    def test_csv_starts_with_the_columns_of_version_1_and_text_stays_text(self):
        path = self.folder / os.fsdecode('a, "b"; ç\'s '.encode() + b"\xe9.csv")
        result = self.succeed(1, QUICK, "--sizes 8 -o", path)
        self.assertIn("median us", result.stdout)
        row = read_csv(path)[0]
        frozen = list(read_csv(SAMPLES / "version-1.csv")[0])
        self.assertEqual(list(row)[: len(frozen)], frozen)
        self.assertEqual(shlex.split(row["command"])[-1], str(path).replace("\udce9", "?"))
        self.assertEqual((row["format_version"], row["speedup_low"]), ("1", ""))
        self.assertEqual((row["hidden"], row["other_build"]), ("", ""))

    @needs_json
    def test_json_has_the_fields_of_version_1(self):
        path = self.folder / os.fsdecode(b"latin-\xe9.json")
        self.succeed(1, "--collective allreduce -i 6 --sizes 8,16 --variants plain -o", path)
        new = json.loads(path.read_text())
        old = json.loads((SAMPLES / "version-1.json").read_text())
        for part in (
            lambda d: d,
            lambda d: d["run"],
            lambda d: d["rows"][0],
            lambda d: d["geometric_means"][0],
        ):
            for name, value in part(old).items():
                self.assertIs(type(part(new)[name]), type(value), name)
        self.assertTrue(new["complete"])
        first, second = (row["speedup"] for row in new["rows"] if row["variant"] == "plain")
        self.assertAlmostEqual(new["geometric_means"][1]["speedup"] ** 2 / first / second, 1, 3)

    def interrupt(self, signal, *arguments):
        result = start(2, QUICK, "-m 8:64 --variants plain", *arguments, spy=signal)
        self.assertNotEqual(result.returncode, 0)
        return result

    def test_a_killed_run_keeps_its_csv_rows(self):
        path = self.folder / "killed.csv"
        self.interrupt("KILL", "-o", path)
        self.assertEqual([row["bytes"] for row in read_csv(path)], ["8", "8", "16", "16"])

    @needs_json
    def test_json_parses_after_an_interruption(self):
        path = self.folder / "killed.json"
        self.interrupt("KILL", "-o", path)
        piped = self.interrupt("TERM", "--format json")
        self.assert_fails(piped, "interrupted")
        for document in map(json.loads, (path.read_text(), piped.stdout)):
            self.assertEqual([row["bytes"] for row in document["rows"]], [8, 8, 16, 16])
            self.assertFalse(document["complete"])


class CommandLine(BenchTest):
    def test_sizes_read_as_people_type_them(self):
        for arguments, sizes in [
            ("--sizes 4096,4k,4K,4KiB,4kB,4096B,1.5k,0.125M,8", [8, 1536, 4096, 131072]),
            ("-m 24:100", [24, 48, 96]),
            ("-m 32 --op matmul", [16, 32]),
            ("--counts 1k,3 --type float32", [12, 4096]),
        ]:
            rows = self.rows(1, QUICK, "--variants control", arguments)
            self.assertEqual([int(row["bytes"]) for row in rows[::2]], sizes)

    def test_mistakes_are_named_without_starting_mpi(self):
        for arguments, pattern in [
            ("-z", "unknown option -z"),
            ("--sizes", "--sizes needs a value"),
            ("--in-place=1", "--in-place takes no value"),
            ("reduce", 'unexpected argument "reduce"'),
            ("-m 1M:4k", "-m 1M:4k is reversed"),
            ("--sizes 12", "12 bytes is no whole number of elements"),
            *((f"--sizes {size}", "is no size") for size in ("0", "-8", "8,", "8.5")),
            *((f"--sizes {size}", "is no size") for size in ("4x", "4ki", "0x10", "nan")),
            ("--sizes 1e30", "beyond any machine's memory"),
            ("--sizes " + ",".join(str(8 * n) for n in range(1, 1026)), "at most 1024 sizes"),
            ("-m 8:16 --sizes 8", "only one of"),
            ("-i 0", "--iterations is .* from 1 to"),
            ("--time nan", "--time is"),
            ("--root -1", "--root is"),
            ("--collective bcast", "choose from reduce, allreduce"),
            ("--collective reduce,,scan", "unknown --collective : choose"),
            ("--collective reduce,scan -o a.json", "JSON file holds one collective"),
            ("--summary --format csv", "both want the standard output"),
            ("--collective allreduce --root 0", "allreduce has no --root"),
            ("--collective reduce_local --in-place", "has no --in-place"),
            ("--mode throughput --buffers fresh", "use hot or rotate"),
            ("--op prod", "unknown --op prod: choose from sum, min"),
            ("--op capped --type int32", "choose from float32"),
            ("--op exact-sum --collective reduce", "is an allreduce"),
            ("--op exact-sum --device cuda", "does not run on --device cuda"),
            ("--variants kernel,fast", 'unknown variant "fast": choose from builtin'),
            ("--op matmul --baseline builtin", "builtin needs an op .* built in"),
            ("--collective iallreduce --root 0", "iallreduce has no --root"),
            ("--collective reduce_init --buffers rotate", "cannot rotate: use hot or fresh"),
            ("--op exact-sum --collective iallreduce", "is an allreduce"),
            ("--variants redop-blocking", "needs a nonblocking or persistent collective"),
            ("--variants other-kernel", "needs --other-build"),
            ("--collective allreduce --variants bare-exchange", "needs an allreduce of --sizes 8"),
            ("--variants host-route", "needs --device"),
        ]:
            with self.subTest(arguments[:40]):
                result = start(0, arguments)
                self.assert_fails(result, pattern)
                self.assertEqual((result.returncode, result.stdout), (2, ""))

    def test_help_version_and_info(self):
        self.assertIn("--collective LIST", self.succeed(0, "--help").stdout)
        self.assertRegex(self.succeed(2, "--version").stdout, r"\Aredop-bench [\d.]+\n\Z")
        forced = {"REDOP_TRAMPOLINE": "static", "REDOP_ISA": "baseline"}
        self.assertRegex(
            self.succeed(0, "--info", env=forced).stdout,
            r"version: +\d.*\nMPI: +\w.*\ntrampoline: +static\ninstruction set: baseline\n"
            r"cpu 0: +\S.*\n(cuda( \d+:|: +unavailable:) .+\n)+(mic( \d+:|: +unavailable:) .+\n)+",
        )


run_unittests(sys.argv[1:])
