"""The screen that a run ends with, and its verdict on itself."""

import json
import os
import pty
import subprocess
import sys

from driver import BENCH, HAS_JSON, QUICK, BenchTest, read_csv
from toolbox import run_unittests


class Summary(BenchTest):
    def test_by_default_it_is_one_screen_for_two_collectives(self):
        result = self.succeed(2, "-i 6 -x 0 --sizes 8,4k,1M")
        lines = result.stdout.splitlines()
        self.assertLessEqual(len(lines), 24)
        self.assertLessEqual(max(map(len, lines[1:])), 80)
        cells = r"( +[\d.]+ \[[\d.]+,[\d.]+\]){4}\n"
        for collective in "reduce", "allreduce":
            self.assertRegex(result.stdout, f"\n{collective}\n +plain{cells}redop-kernel{cells}")
            self.assertIn(f"\n{collective}: redop-kernel is ", result.stdout)
        self.assertNotIn("size 1 of", result.stderr)

    def test_gains_losses_and_advice(self):
        common = "-i 6 -x 0 --collective reduce --sizes 8,16,1M"
        gains = self.succeed(1, common, "--variants plain", spy="clock").stdout
        self.assertRegex(gains, r"plain 4.00 \[4.00,4.00\] - +4.00 \[4.00,4.00\] 4.00 ")
        self.assertIn("reduce: plain is 4.00 times as fast. It loses at no size.", gains)
        self.assertNotRegex(gains, "UNRELIABLE|--tune|Unset")
        arguments = "--baseline plain --variants builtin"
        losses = self.succeed(1, common, arguments, spy="clock", env={"REDOP_CHECK": "1"}).stdout
        self.assertIn("is slower, at 0.25.\n  It loses at 8 B to 1 MiB (0.25).", losses)
        self.assertRegex(losses, "(?s)To gain more:.*Unset REDOP_CHECK.*--tune")

    def test_a_file_has_every_collective_and_says_if_it_is_spoiled(self):
        path = self.folder / "a.csv"
        arguments = "--sizes 8 --variants plain --summary -o"
        screen = self.succeed(1, QUICK, arguments, path, spy="busy").stdout
        self.assertRegex(screen, "UNRELIABLE at 2 of 2 .*\n- ranks were preempted: up to 50%")
        rows = read_csv(path)
        self.assertEqual([row["collective"] for row in rows], ["reduce"] * 2 + ["allreduce"] * 2)
        self.assertEqual(rows[0]["unreliable"], "ranks were preempted: up to 50% of the time")
        self.assertAlmostEqual(float(rows[0]["preempted"]), 0.5, 2)
        self.succeed(1, QUICK, arguments, path, spy="clock")
        self.assertEqual({row["unreliable"] for row in read_csv(path)}, {""})

    def test_ranks_on_one_core_spoil_the_table_and_the_file(self):
        cpus, path = os.sched_getaffinity(0), self.folder / ("a.json" if HAS_JSON else "a.csv")
        os.sched_setaffinity(0, [min(cpus)])
        try:
            table = self.succeed(2, "-i 6 --sizes 8 --variants plain -o", path).stdout
        finally:
            os.sched_setaffinity(0, cpus)
        self.assertIn("# UNRELIABLE at 1 of 1 sizes: ranks share cores", table)
        written = json.loads(path.read_text()) if HAS_JSON else read_csv(path)[0]
        self.assertIn("ranks share cores", written["unreliable"])
        if os.path.exists("/proc/thread-self/schedstat"):
            self.assertIn("ranks were preempted", written["unreliable"])

    def test_progress_reaches_the_launchers_terminal(self):
        screen, terminal = pty.openpty()
        command = [os.environ["BENCH_LAUNCH"], "1", BENCH, *QUICK.split(), "--sizes", "8,16"]
        quiet = subprocess.DEVNULL
        subprocess.run(command, stdin=quiet, stdout=quiet, stderr=terminal, timeout=100, check=True)
        os.write(terminal, b".")
        self.assertIn(b"allreduce, size 2 of 2, 16 B\r\033[K", os.read(screen, 4096))
        os.close(terminal)
        os.close(screen)


run_unittests(sys.argv[1:])
