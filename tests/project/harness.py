"""A run fails if any one rank does, if a test is missing, or if the world has the wrong size.
One that skips any part of itself is skipped.

harness.py LAUNCH SUBJECT
"""

import sys

from toolbox import attempt, describe, refused

launch, subject = sys.argv[1:]

refused("FAILED on rank 2 of 3", launch, 3, subject, "last_rank_skips", "last_rank_fails")
refused("does not exist", launch, 1, subject, "absent")
refused("but the world has 1", launch, 1, "env", "TEST_RANKS=2", subject, "version_is_mesons")

died = attempt(launch, 2, subject, "last_rank_dies")
assert died.returncode not in (0, 77) and "ok last_rank" not in died.stdout, describe(died)
skipped = attempt(launch, 2, subject, "skips")
assert skipped.returncode == 77 and "skipped: on purpose" in skipped.stdout, describe(skipped)

partly = attempt(launch, 2, subject, "-last_rank_fails", "-last_rank_dies", "-skips")
assert partly.returncode == 77 and "ok last_rank_skips" not in partly.stdout, describe(partly)
for line in ("ok version_is_mesons", "skipped: last_rank_skips: on purpose", "ok passes"):
    assert line in partly.stdout, describe(partly)

CASES = """
import unittest, toolbox
class T(unittest.TestCase):
    def test_skips(self): self.skipTest("on purpose")
    def test_passes(self): pass
    def test_fails(self): self.fail()
toolbox.run_unittests(__import__("sys").argv[1:])
"""
for names, status in {"passes": 0, "passes skips": 77, "skips fails": 1}.items():
    result = attempt(sys.executable, "-c", CASES, *(f"T.test_{name}" for name in names.split()))
    assert result.returncode == status, describe(result)
    assert ("skipped: T.test_skips: on purpose" in result.stdout) == (status == 77), result.stdout
