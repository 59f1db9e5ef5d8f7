"""A run fails if any one rank does, if a test is missing, or if the world has the wrong size.

harness.py LAUNCH SUBJECT
"""

import sys

from toolbox import attempt, describe, refused

launch, subject = sys.argv[1:]

refused("FAILED on rank 2 of 3", launch, 3, subject, "last_rank_fails")
refused("does not exist", launch, 1, subject, "absent")
refused("but the world has 1", launch, 1, "env", "TEST_RANKS=2", subject, "version_is_mesons")

died = attempt(launch, 2, subject, "last_rank_dies")
assert died.returncode not in (0, 77) and "ok last_rank" not in died.stdout, describe(died)
skipped = attempt(launch, 2, subject, "skips")
assert skipped.returncode == 77 and "skipped: on purpose" in skipped.stdout, describe(skipped)
