"""Runs the package from a build's module and the checkout's Python files, with no install.

in_tree.py LAUNCH MODULE PYTHON RANKS CASES...   runs those of cases/
in_tree.py LAUNCH MODULE PYTHON programs         runs whole programs, to see how they end
"""

import os
import re
import sys
import tempfile
from pathlib import Path

import programs
from toolbox import ROOT, attempt, run, skip

LAUNCH, MODULE, PYTHON, RANKS, *CASES = sys.argv[1:]


def mpi_library(binary):
    found = re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", run("ldd", binary))
    return found and Path(found[1]).resolve()


def arrange(folder):
    (folder / "redop").mkdir()
    for path in [*(ROOT / "src/python/redop").glob("*.py"), Path(MODULE).resolve()]:
        (folder / "redop" / path.name).symlink_to(path)
    # PyPI's mpi4py knows MPICH by a name that Debian does not give it.
    library = mpi_library(MODULE)
    if library.name.startswith("libmpich"):
        (folder / "libmpi.so.12").symlink_to(library)
    search = [str(folder), str(library.parent), os.environ.get("LD_LIBRARY_PATH")]
    os.environ["LD_LIBRARY_PATH"] = ":".join(filter(None, search))
    os.environ |= {"PYTHONPATH": str(folder), "MPI4PY_LIBMPI": str(library)}
    os.environ |= {"OPENBLAS_NUM_THREADS": "1", "MALLOC_PERTURB_": "0"}
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    return library


def check_system_python(library):
    """A distribution's mpi4py is built for one MPI."""
    find = "import importlib.util as u, numpy; print(u.find_spec('mpi4py.MPI').origin)"
    found = attempt(PYTHON, "-c", find)
    if found.returncode != 0 or mpi_library(found.stdout.strip()) != library:
        skip(f"{PYTHON} has no NumPy, or no mpi4py for this MPI")


with tempfile.TemporaryDirectory() as temporary:
    own_library = arrange(Path(temporary))
    if sys.executable == PYTHON:
        check_system_python(own_library)
    if RANKS == "programs":
        programs.check_all(LAUNCH, PYTHON)
    else:
        print(run(LAUNCH, RANKS, PYTHON, Path(__file__).with_name("ranks.py"), *CASES), end="")
