"""Runs modules of cases/ on every rank. The first failure ends the job.

ranks.py MODULE[.CLASS[.TEST]]...
"""

import faulthandler
import os
import sys
import unittest
import warnings
from pathlib import Path

from mpi4py import MPI


class Result(unittest.TestResult):
    def stopTest(self, test):
        for _, text in self.errors + self.failures:
            print(f"rank {MPI.COMM_WORLD.rank}: {test.id()}\n{text}", file=sys.stderr, flush=True)
            MPI.COMM_WORLD.Abort(1)
        MPI.COMM_WORLD.Barrier()


faulthandler.enable()
faulthandler.dump_traceback_later(100, exit=True)
assert MPI.COMM_WORLD.size == int(os.environ["TEST_RANKS"]), "the launcher is another MPI's"
sys.path.insert(0, str(Path(__file__).parent / "cases"))
if "compiled" not in sys.argv[1]:
    sys.modules["numba"] = None
suite = unittest.defaultTestLoader.loadTestsFromNames(sys.argv[1:])
warnings.simplefilter("error")
result = Result()
suite.run(result)
assert result.testsRun > 0 and result.wasSuccessful() and not result.skipped
