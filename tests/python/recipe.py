"""Runs the mpi4py recipe as docs/python.md prints it.

recipe.py LAUNCH LIBRARY MPI_FAMILY
"""

import os
import re
import subprocess
import sys
import unittest
from pathlib import Path

from toolbox import ROOT, run_unittests, skip

PAGE = (ROOT / "docs" / "python.md").read_text()
RECIPE = re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1]
LAUNCH, LIBRARY, MPI_FAMILY = sys.argv[1:]
# By default, the one that a distribution's mpi4py is for.
PYTHON = os.environ.get("TEST_PYTHON", "/usr/bin/python3")


def launch(ranks, program):
    search = [str(Path(LIBRARY).resolve().parent), os.environ.get("LD_LIBRARY_PATH")]
    return subprocess.run(
        [LAUNCH, str(ranks), PYTHON, "-c", program],
        env={**os.environ, "LD_LIBRARY_PATH": ":".join(filter(None, search))},
        capture_output=True,
        text=True,
        check=False,
    )


def mpi_library(binary):
    listing = subprocess.run(["ldd", binary], capture_output=True, text=True, check=False).stdout
    return {Path(path).resolve() for path in re.findall(r"libmpi(?:ch)?\.so\S* => (\S+)", listing)}


def reason_to_skip():
    find = "import importlib.util as u, numpy; print(u.find_spec('mpi4py.MPI').origin)"
    try:
        extension = subprocess.check_output([PYTHON, "-c", find], text=True).strip()
    except (OSError, subprocess.CalledProcessError):
        return f"{PYTHON} has no mpi4py or no numpy"
    if LIBRARY.endswith(".a"):
        return "ctypes needs a shared libredop"
    if mpi_library(extension) != mpi_library(LIBRARY):
        return f"mpi4py is built on another MPI than this build's {MPI_FAMILY}"
    return None


class Recipe(unittest.TestCase):
    def test_the_page_prints_the_example(self):
        self.assertEqual(RECIPE, (ROOT / "examples" / "from_python.py").read_text())

    def test_the_output_is_right_and_is_on_the_page(self):
        done = launch(3, RECIPE)
        self.assertEqual(done.returncode, 0, done.stderr)
        self.assertEqual(done.stdout, f"{[0.5 * 3, 0.0 + 1 + 2]} {[1.0 * 3, min(6.0 * 3, 10.0)]}\n")
        self.assertIn(done.stdout, PAGE)

    def test_an_exception_in_the_function_ends_the_job_with_its_message(self):
        done = launch(2, RECIPE.replace("[1.0, 6.0]", "[1, 6]"))
        self.assertNotEqual(done.returncode, 0)
        self.assertIn("TypeError('add_up_to_cap takes MPI.DOUBLE')", done.stderr)


if __name__ == "__main__":
    if reason := reason_to_skip():
        skip(reason)
    run_unittests()
