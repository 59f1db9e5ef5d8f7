"""--tune and --check-tuning, with the costs of pretended_costs.c."""

import os
import sys

from driver import BenchTest, start
from toolbox import run_unittests

SOME = "--collective allreduce --sizes 64k,128k,256k --time 0.001"
ONE = "--collective allreduce --sizes 256k --time 0.001"


def pretending(**more):
    return {"spy": "costs", "env": {"BENCH_SPY": os.environ["BENCH_COSTS"]} | more}


def rules_in(text):
    return [line.split() for line in text.splitlines() if line and not line.startswith("#")]


class Tuner(BenchTest):
    def test_only_clear_winners_become_rules_and_the_check_tells(self):
        path = self.folder / "tuned"
        self.succeed(2, SOME, "-o", path, "--tune", **pretending(TMPDIR=str(self.folder)))
        self.assertEqual(
            rules_in(path.read_text()),
            [
                ["redop-tuning", "1"],
                ["allreduce", "2", "1", "98305-384k", "node=slices", "chunk=8k"],
            ],
        )
        self.assertEqual(list(self.folder.glob("redop-tuning-*")), [])
        self.succeed(2, ONE, "--check-tuning", path, **pretending())
        path.write_text("redop-tuning 1\n")
        result = start(2, ONE, "--check-tuning", path, **pretending())
        self.assert_fails(result, "over 5% slower than a forced choice in 1 of 2")
        self.assertRegex(result.stdout, r"256 KiB +ordinary +2\.00 .* node=slices")

    def test_a_slow_machine_stops_in_time_and_says_so(self):
        result = self.succeed(2, SOME, "--tune", **pretending(PRETENDED_PACE="1e5"))
        self.assertEqual(rules_in(result.stdout), [["redop-tuning", "1"]])
        self.assertIn("no time was left from 65536 bytes", result.stdout)

    def test_every_collective_is_right_with_every_network_algorithm(self):
        path = self.folder / "no rules"
        path.write_text("redop-tuning 1\n")
        result = self.succeed(
            2, "--sizes 256k --time 0.001 --check-tuning", path, **pretending(REDOP_NODE_SIZE="1")
        )
        self.assertIn("in all 4 cases", result.stdout)

    def test_refusals(self):
        self.assert_fails(start(0, "--tune --op max"), "--op does not go with --tune")
        self.assert_fails(start(0, "--tune --collective ireduce"), "blocking calls")
        self.assert_fails(start(0, "--check-tuning a -o b"), "writes no file")


run_unittests(sys.argv[1:])
