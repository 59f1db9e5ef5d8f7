"""Prints the library of the MPI that mpi4py uses, and then the folders of its headers."""

import os
import shlex
import shutil
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# MPI is not started. PyPI's mpi4py picks its MPI as it is imported, so only that can tell.
PROBE = """
import ctypes, mpi4py
mpi4py.rc.initialize = False
from mpi4py import MPI
address = ctypes.cast(ctypes.CDLL(MPI.__file__).PMPI_Init, ctypes.c_void_p).value
for line in open("/proc/self/maps"):
    start, end = (int(text, 16) for text in line.split()[0].split("-"))
    if start <= address < end:
        print(line.split(None, 5)[5].strip())
print(mpi4py.get_config().get("mpicc", ""))
"""


def probe(environment: dict[str, str]) -> subprocess.CompletedProcess[str]:
    command = [sys.executable, "-c", PROBE]
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)


def mpi4pys_mpi() -> tuple[Path, str]:
    """Its library, and the wrapper compiler that it was built with, if it says."""
    # pip hides the installed packages from a build with these. Its own mpi4py is the one that
    # will be installed if there is none yet.
    installed = dict(os.environ)
    if "pip-build-env" in installed.get("PYTHONPATH", ""):
        del installed["PYTHONPATH"]
        installed.pop("PYTHONNOUSERSITE", None)
    result = probe(installed)
    if "No module named 'mpi4py'" in result.stderr:
        result = probe(dict(os.environ))
    if result.returncode != 0:
        sys.exit(f"mpi4py finds no MPI: install one, with its headers.\n{result.stderr}")
    library, wrapper = result.stdout.splitlines()[-2:]
    return Path(library), wrapper


def folders_of(words: list[str], flag: str) -> list[Path]:
    return [Path(word.removeprefix(flag)) for word in words if word.startswith(flag)]


def headers_by(wrapper: str, library: Path) -> list[Path]:
    """Empty unless the wrapper links with this very library."""
    command = shlex.split(wrapper)
    if not command or not shutil.which(command[0]):
        return []
    shown = subprocess.run([*command, "-show"], capture_output=True, text=True, check=False)
    words = shlex.split(shown.stdout)
    names = [f"lib{word[2:]}.so" for word in words if word.startswith("-l")]
    for name in names:
        places = [folder / name for folder in [*folders_of(words, "-L"), library.parent]]
        found = next((place for place in places if place.exists()), None)
        if found and found.samefile(library):
            return folders_of(words, "-I")
    return []


def candidates(library: Path, wrapper: str) -> Iterator[list[Path]]:
    prefixes = library.parents[1:3]
    wrappers = [os.environ.get("MPICC", ""), wrapper]
    wrappers += [shlex.quote(str(prefix / "bin" / "mpicc")) for prefix in prefixes]
    for name in [*wrappers, "mpicc", "mpicc.openmpi", "mpicc.mpich"]:
        yield headers_by(name, library)
    # A prefix of the MPI's own, whose wrapper does not work.
    yield from ([prefix / "include"] for prefix in prefixes if prefix != Path("/usr"))


def main() -> None:
    library, wrapper = mpi4pys_mpi()
    for folders in candidates(library, wrapper):
        if any((folder / "mpi.h").exists() for folder in folders):
            print(library, *folders, sep="\n")
            return
    sys.exit(
        f"mpi4py uses {library}, whose mpi.h was not found: install that MPI's development "
        "package, or set MPICC to its wrapper compiler"
    )


if __name__ == "__main__":
    main()
