"""Imports the compiled module, unless it was built for another MPI than mpi4py's."""

from mpi4py import MPI


def _title(banner: str) -> str:
    return " ".join(banner.splitlines()[0].split(",")[0].strip("\0").split())


def _mismatch(fact: str) -> ImportError:
    return ImportError(
        f"{fact}, but mpi4py runs on {_title(MPI.Get_library_version())}. Build redop again for "
        "mpi4py's MPI: repeat its `pip install` here, with --force-reinstall --no-cache-dir "
        "--no-deps. Or make mpi4py use redop's MPI: load that MPI's module, or set "
        "MPI4PY_LIBMPI to its library."
    )


try:
    from . import _core as core
except ImportError as error:
    if "mpi" not in str(error).replace(error.path or "", "").lower():
        raise
    raise _mismatch(f"redop was built for an MPI that cannot be loaded ({error})") from error

_built_for, _banner = core.identify_mpi()
if _banner is None:
    raise _mismatch(f"redop was built for {_built_for}")
if _title(_banner) != _title(MPI.Get_library_version()):
    raise _mismatch(f"redop was built for {_built_for} and has loaded {_title(_banner)}")

__all__ = ["core"]
