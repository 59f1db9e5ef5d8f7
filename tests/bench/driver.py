"""Runs redop-bench for the tests. BENCH and BENCH_* say where things are."""

import csv
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

BENCH = os.environ["BENCH"]
LIBRARY = Path(os.environ["BENCH_LIBRARY"])
QUICK = "-i 2 -x 0"
HAS_JSON = os.environ["BENCH_JSON"] == "true"


def start(ranks, *arguments, spy=None, env=None):
    """With no ranks it runs without a launcher. Text arguments are split at spaces."""
    words = [w for a in arguments for w in (a.split() if isinstance(a, str) else [a])]
    command = [BENCH, *words]
    if spy:
        preload = 'LD_PRELOAD="$BENCH_SPY ${LD_PRELOAD:-}" exec "$@"'
        command = ["sh", "-c", preload, "sh", *command]
    if ranks:
        command = [os.environ["BENCH_LAUNCH"], str(ranks), *command]
    return subprocess.run(
        command,
        env=os.environ | {"SPY": spy or ""} | (env or {}),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        errors="replace",
        timeout=100,
        check=False,
    )


def read_csv(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


class BenchTest(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def succeed(self, *arguments, **options):
        result = start(*arguments, **options)
        self.assertEqual(result.returncode, 0, f"{result.args}\n{result.stderr}")
        return result

    def rows(self, *arguments, **options):
        output = self.succeed(*arguments, "--format csv", **options).stdout
        return list(csv.DictReader(output.splitlines()))

    def assert_variants(self, rows, names):
        self.assertEqual(list(dict.fromkeys(row["variant"] for row in rows)), names.split())

    def assert_fails(self, result, pattern):
        """With one message, from one rank."""
        lines = result.stderr.splitlines()
        messages = [m for m in lines if m.startswith("redop-bench:") and "warning:" not in m]
        self.assertNotEqual(result.returncode, 0)
        self.assertEqual(len(messages), 1, result.stderr)
        self.assertRegex(messages[0], pattern)
