"""Runs whole programs under the layer, and reads from its report which paths they took.

programs.py CASE LAUNCH SHIM [ARGUMENT...]
"""

import re
import shutil
import sys
import tempfile
import time
from pathlib import Path

from toolbox import ROOT, attempt, dynamic_entries, need, run, skip

case = sys.argv[1]
launch, shim = (Path(path).resolve() for path in sys.argv[2:4])
core = shim.with_name("libredop-preload-core.so")
RANKS = 2


def preloaded(*command, library=shim, cwd=None, **settings):
    """The launcher and a shell get the library too, as they do after `export LD_PRELOAD`."""
    script = 'LD_PRELOAD="$0 ${LD_PRELOAD:-}" exec "$@"'
    env = {"REDOP_PRELOAD_REPORT": "1"} | settings
    env["LD_PRELOAD"] = shim if library == shim else ""
    return run(launch, RANKS, "sh", "-c", script, library, *command, env=env, cwd=cwd)


def expect_report(output, expected, ranks=(0,)):
    rows = re.findall(r"redop-preload: rank (\d+): MPI_(\w+) +(\S+) +(\d+) +(\d+)", output)
    found = sorted((int(rank), name, path, int(n), int(size)) for rank, name, path, n, size in rows)
    assert found == sorted((rank, *row) for rank in ranks for row in expected), output
    assert output.count("all right") == RANKS, output


PLAIN = [
    ("Reduce", "redop", 1, 80),
    ("Allreduce", "redop", 3, 12),
    ("Allreduce", "MPI:young", 2, 8),
    ("Allreduce", "MPI:communicator", 1, 4),
    ("Allreduce", "MPI:arguments", 1, 0),
    ("Reduce_scatter_block", "redop", 1, 32),
    ("Iscan", "MPI:function", 1, 4),
    ("Scan_init", "MPI:function", 2, 8),
]
FORTRAN = [
    ("Reduce", "redop", 1, 24),
    ("Reduce", "MPI:young", 1, 0),
    ("Allreduce", "redop", 2, 28),
    ("Scan", "redop", 1, 32768),
    ("Reduce_scatter_block", "MPI:op", 1, 16),
]


def c(plain):
    plain = Path(plain).resolve()
    output = preloaded(plain, REDOP_PRELOAD_REPORT="all")
    expect_report(output, PLAIN, range(RANKS))
    assert output.count("redop took 41.7% of 12 calls, and 83.8% of their bytes") == RANKS, output

    output = preloaded(plain, "session", REDOP_PRELOAD_REPORT="")
    assert output.count("all right") == RANKS and "redop" not in output, output

    output = preloaded(plain, REDOP_NODE_ALGORITHM="quickest")
    assert output.count("reductions go to the MPI: REDOP_NODE_ALGORITHM") == 1, output
    assert output.count("all right") == RANKS and "redop took 0.0%" in output, output


def timed(program):
    """The report's times are those of the program's own clock."""
    for dry_run, saver in (("0", "faster ones"), ("1", "redop")):
        began = time.monotonic()
        output = preloaded(Path(program).resolve(), REDOP_PRELOAD_DRY_RUN=dry_run)
        whole = time.monotonic() - began
        blocking, waiting, inside = map(float, re.search("own clock: (.*)", output)[1].split())
        found = re.findall(r"MPI_(\w+) +<= (\d+ \w+) +(\d+) +([\d.]+) +[\d.]+%", output)
        rows = {(name, size, int(calls)): float(spent) for name, size, calls, spent in found}
        expected = [("Allreduce", "64 B", 1), ("Allreduce", "1 KiB", 1)]
        expected += [("Iallreduce", "256 KiB", 5)]
        assert list(rows) == expected, output
        for row, own in zip(expected[1:], (blocking, waiting), strict=True):
            assert 0.75 * own < rows[row] < own + 0.001, output
        verdict = rf"took (\S+) s of the run's (\S+) s, so {saver} could save at most ([\d.]+)%"
        spent, length, share = map(float, re.search(verdict, output).groups())
        assert abs(spent - sum(rows.values())) < 0.001, output
        assert inside - 0.01 < length < whole + 0.02, output
        assert abs(share - 100 * spent / length) < 1, output
        assert ("redop took 0.0%" in output) == (dry_run == "1"), output


def profiled(plain, profiler):
    """A profiler sees every call. Ahead of the layer, its PMPI_ calls go round it."""
    plain, profiler = Path(plain).resolve(), Path(profiler).resolve()
    unprofiled = [row for row in PLAIN if row[0] != "Allreduce"]
    for libraries, expected in ((f"{shim} {profiler}", PLAIN), (f"{profiler} {shim}", unprofiled)):
        output = preloaded(plain, library=libraries)
        expect_report(output, expected)
        assert output.count("profiler: 7 allreduces") == RANKS, output


def spawned(program):
    """The child has no layer. Open MPI has no shared memory between jobs."""
    output = preloaded(Path(program).resolve(), TEST_TRANSPORT="tcp")
    assert "all right" in output and re.search(r"Allreduce +MPI:communicator +1 ", output), output


def fortran(*programs):
    for program in programs:
        expect_report(preloaded(Path(program).resolve()), FORTRAN)


def plugin(library):
    """The MPI comes late, and stays outside the global scope."""
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1], ctypes.RTLD_LOCAL).run()"
    expect_report(preloaded(sys.executable, "-c", code, Path(library).resolve()), FORTRAN)


def mpi4py(client):
    code = "import numpy, mpi4py"
    if attempt(sys.executable, "-c", code).returncode:
        skip("mpi4py or NumPy is not installed")
    module = next(Path("/usr/lib/python3/dist-packages/mpi4py").glob("MPI.*.so"), None)
    if not module or linked_mpi(module) != linked_mpi(core):
        skip("Debian's mpi4py uses another MPI")
    expected = [
        ("Reduce", "redop", 1, 8000),
        ("Allreduce", "redop", 1, 8000),
        ("Reduce_scatter_block", "MPI:op", 1, 24),
    ]
    expect_report(preloaded(sys.executable, client), expected)


def linked_mpi(library):
    return Path(re.search(r"libmpi(?:ch)?\.so\S* => (\S+)", run("ldd", library))[1]).resolve()


def bench(program):
    output = preloaded(Path(program).resolve(), 16)
    assert output.count("geometric mean") == 2 and re.search(r"MPI_Reduce +redop +16 ", output)


def other_processes_are_untouched(folder, compiler):
    assert all(re.match(r"lib(c|dl)\.|ld-", name) for name in dynamic_entries(shim, "NEEDED"))
    maps = run("cat", "/proc/self/maps", env={"LD_PRELOAD": shim, "REDOP_PRELOAD_REPORT": "1"})
    assert shim.name in maps and core.name not in maps and "libmpi" not in maps, maps

    (folder / "stub.c").write_text("int MPI_Finalize(void) { return 42; }\n")
    run(compiler, "-shared", "-fPIC", "-o", folder / "stub.so", folder / "stub.c")
    code = "import ctypes, sys; ctypes.CDLL(sys.argv[1]); print(ctypes.CDLL(None).MPI_Finalize())"
    env = {"LD_PRELOAD": shim}
    assert run(sys.executable, "-c", code, folder / "stub.so", env=env) == "42\n"
    assert "no MPI is loaded" in run(sys.executable, "-c", code, "libm.so.6", env=env)


def core_is_found_beside_the_shim(folder, plain):
    (folder / "lib").mkdir()
    shutil.copy(shim, folder / "lib")
    (folder / "link.so").symlink_to(folder / "lib" / shim.name)
    output = preloaded(plain, library="./link.so", cwd=folder)
    assert output.count("keep it beside") == output.count("all right") == RANKS, output
    shutil.copy(core, folder / "lib")
    expect_report(preloaded(plain, library="./link.so", cwd=folder), PLAIN)


def another_mpi_runs_untouched(folder, family):
    wrapper = "mpicc.mpich" if family == "openmpi" else "mpicc.openmpi"
    need(wrapper)
    run(wrapper, "-o", folder / "foreign", ROOT / "tests/preload/plain.c")
    alone = {"UCX_TLS": "self,sm", "OMPI_MCA_ess_singleton_isolated": "1", "OMPI_MCA_pml": "ob1"}
    alone |= {"OMPI_MCA_btl": "self", "OMPI_MCA_osc": "^ucx", "OMPI_MCA_oob_tcp_if_include": "lo"}
    output = run(folder / "foreign", env=alone | {"LD_PRELOAD": shim, "LD_DEBUG": "files"})
    assert output.count("is not the MPI that this redop was built for") == 1, output
    assert "all right" in output and core.name not in output, output


def loading(plain, family, compiler):
    with tempfile.TemporaryDirectory() as name:
        other_processes_are_untouched(Path(name), compiler)
        core_is_found_beside_the_shim(Path(name), Path(plain).resolve())
        another_mpi_runs_untouched(Path(name), family)


CASES = (c, timed, profiled, spawned, fortran, plugin, mpi4py, bench, loading)
{run_case.__name__: run_case for run_case in CASES}[case](*sys.argv[4:])
