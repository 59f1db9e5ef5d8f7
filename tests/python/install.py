"""Installs the package with pip, into an empty environment outside the checkout, and uses it there.

install.py checkout|git|sdist openmpi|mpich LAUNCH

git and sdist take what is committed.
"""

import os
import shutil
import sys
import tempfile
from pathlib import Path

from toolbox import ROOT, attempt, describe, need, run

SOURCE, FAMILY, LAUNCH = sys.argv[1:]
TITLES = {"openmpi": "Open MPI", "mpich": "MPICH"}
OTHER = "mpich" if FAMILY == "openmpi" else "openmpi"


def using(family, folder):
    """The environment in which PyPI's mpi4py takes this MPI of Debian's."""
    module, name = {"openmpi": ("ompi-c", "libmpi.so"), "mpich": ("mpich", "libmpich.so")}[family]
    library = Path(run("pkg-config", "--variable=libdir", module).strip(), name).resolve()
    # It knows MPICH by a name that Debian does not give it.
    if family == "mpich":
        (folder / "libmpi.so.12").symlink_to(library)
    return {"MPI4PY_LIBMPI": library, "LD_LIBRARY_PATH": folder, "MALLOC_PERTURB_": 0}


def requirement(pip, python, folder):
    if SOURCE == "checkout":
        return ROOT
    if SOURCE == "git":
        return f"git+file://{ROOT}"
    run(*pip, "install", "build")
    run("git", "clone", ROOT, folder / "clone")
    run(python, "-m", "build", "--sdist", "--outdir", folder, folder / "clone")
    shutil.rmtree(folder / "clone")
    return next(folder.glob("redop-*.tar.gz"))


def check_contents(python):
    site = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
    record = next(site.glob("redop-*.dist-info")) / "RECORD"
    files = [line.split(",")[0] for line in record.read_text().splitlines()]
    assert all(name.startswith("redop") for name in files), files
    assert {"redop/py.typed", "redop/_core.pyi"} <= set(files), files
    assert not any(site.glob("numba*")), "Numba is optional"


def check_other_mpi(python, folder):
    program = "import mpi4py; mpi4py.rc.initialize = False; import redop"
    result = attempt(python, "-c", program, env=using(OTHER, folder))
    last = result.stdout.splitlines()[-1] if result.returncode else ""
    wanted = ("ImportError", *TITLES.values(), "pip install")
    assert all(words in last for words in wanted), describe(result)


need("pkg-config", "mpicc.openmpi", "mpicc.mpich")
del os.environ["PYTHONPATH"]
with tempfile.TemporaryDirectory() as temporary:
    outside = Path(temporary)
    os.chdir(outside)
    interpreter, own_mpi = outside / "venv/bin/python", using(FAMILY, outside)
    run(sys.executable, "-m", "venv", outside / "venv")
    its_pip = (interpreter, "-m", "pip", "--disable-pip-version-check")
    os.environ |= {name: str(value) for name, value in own_mpi.items()}
    run(*its_pip, "install", "--no-compile", requirement(its_pip, interpreter, outside))
    check_contents(interpreter)
    shutil.copy(ROOT / "examples/capped_sum.py", outside)
    output = run(LAUNCH, 3, interpreter, "capped_sum.py")
    assert output == "[3.0, 10.0]\n", output
    check_other_mpi(interpreter, outside)
