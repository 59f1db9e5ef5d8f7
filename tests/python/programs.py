"""Whole programs: the manual's, and some that end untidily."""

import re

from toolbox import ROOT, attempt, describe, run

START = """
import sys
sys.modules["numba"] = None
import numpy as np, redop
from mpi4py import MPI
comm = MPI.COMM_WORLD

@redop.op(np.float64)
def add(a, b, limit=9):
    if np.any(a + b > limit):
        raise KeyError("over the limit")
    return a + b
"""

# Rank 1 leaves with its request pending, and rank 0 needs its share of the work.
DROPPED = """
redop.allreduce(0)
kept = add.mpi, redop.zeros(9999), redop.allreduce_init(np.ones(3), add), redop.merge(bytes)(max)
request = redop.iallreduce(np.ones(300000), add)
if comm.rank == 0:
    print(request.wait().sum())
"""

AFTER_FINALIZE = """
x = np.ones(2)
redop.allreduce(x)
MPI.Finalize()
assert request.wait().sum() == 600000
for late in (lambda: redop.allreduce(x), lambda: redop.scan(x, add), lambda: redop.empty(5)):
    try:
        late()
    except redop.Error as error:
        assert error.code == 2
    else:
        sys.exit("it ran after MPI.Finalize")
"""


def check_manual(launch, python):
    """Its samples are one program, and they assert what they show."""
    page = (ROOT / "docs/python.md").read_text()
    samples = re.findall(r"^```python\n(.*?)^```", page, re.M | re.S)
    assert samples[0] in (ROOT / "examples/capped_sum.py").read_text()
    output = run(launch, 3, python, "-c", "\n".join([START, *samples]))
    assert output.strip() and output in page, output


def check_all(launch, python):
    check_manual(launch, python)
    for ending in ("", AFTER_FINALIZE):
        output = run(launch, 2, python, "-c", START + DROPPED + ending)
        assert output == "600000.0\n", output
    failing = "comm.Allreduce(MPI.IN_PLACE, np.full(1, 5.0), add.mpi)"
    result = attempt(launch, 2, python, "-c", START + failing)
    said = "in add" in result.stdout and "KeyError: 'over the limit'" in result.stdout
    assert result.returncode != 0 and said, describe(result)
