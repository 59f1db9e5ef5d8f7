"""Times the Python package's allreduce against a C kernel's and against mpi4py's own.

mpirun -n 2 python bench/python/speed.py BUILD/bench/python/c_kernel.so
"""

import ctypes
import statistics
import sys
import timeit
from typing import Any

import numpy as np
from mpi4py import MPI

import redop

CAP = 1.5
ROUNDS, ROUND_SECONDS = 41, 0.01
comm = MPI.COMM_WORLD


@redop.op(np.float32, commutes=True, jit=True)
def capped(a: float, b: float, cap: float) -> float:
    return min(a + b, cap)


@redop.op(np.float32, commutes=True, jit=False)
def capped_on_arrays(a: Any, b: Any, cap: float) -> Any:
    return np.minimum(a + b, cap)


def capped_for_mpi4py(left: Any, right: Any, datatype: MPI.Datatype) -> None:
    a, b = np.frombuffer(left, np.float32), np.frombuffer(right, np.float32)
    np.minimum(np.add(a, b, out=b), CAP, out=b)


def seconds(timer: timeit.Timer, calls: int) -> float:
    """For one call, on the slowest rank."""
    comm.Barrier()
    slowest: float = comm.allreduce(timer.timeit(calls), MPI.MAX)
    return slowest / calls


def compare(title: str, ours: str, theirs: str, names: dict[str, Any]) -> None:
    """The two statements take turns, and must leave the same result in `out`."""
    timers = [timeit.Timer(statement, globals=names) for statement in (ours, theirs)]
    results = []
    for timer in timers:
        names["out"].fill(0)
        seconds(timer, 3)
        results.append(names["out"].copy())
    if not np.allclose(results[0], results[1]) or not results[0].any():
        sys.exit(f"{title}: the results differ")
    calls = max(3, round(ROUND_SECONDS / seconds(timers[1], 20)))
    pairs = []
    for turn in range(ROUNDS):
        times = {i: seconds(timers[i], calls) for i in (turn % 2, 1 - turn % 2)}
        pairs.append((times[0], times[1]))
    low, speed_up, high = statistics.quantiles(other / own for own, other in pairs)
    own, other = (1e6 * statistics.median(column) for column in zip(*pairs, strict=True))
    if comm.rank == 0:
        print(
            f"{title:34}{names['x'].nbytes:10}{own:11.2f}{other:11.2f}{speed_up:10.2f}"
            f"  {low:.2f}-{high:.2f}",
            flush=True,
        )


def arrays(size: int, dtype: Any) -> dict[str, Any]:
    x = np.random.default_rng(comm.rank).random(size // np.dtype(dtype).itemsize).astype(dtype)
    out = np.empty_like(x)
    return {"x": x, "out": out, "send": x.ctypes.data, "recv": out.ctypes.data, "count": x.size}


def main(c_kernel: str) -> None:
    in_c = ctypes.CDLL(c_kernel).capped_allreduce
    in_c.argtypes = ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int, ctypes.c_float
    names = {"redop": redop, "comm": comm, "in_c": in_c, "cap": CAP}
    names |= {"compiled": capped(CAP), "on_arrays": capped_on_arrays(CAP)}
    names |= {"created": MPI.Op.Create(capped_for_mpi4py, commute=True)}
    with_numba = "redop.allreduce(x, compiled, out=out)"
    without = "redop.allreduce(x, on_arrays, out=out)"
    created = "comm.Allreduce(x, out, created)"
    kib, mib = 1 << 10, 1 << 20
    cases = [
        (
            "Numba, against the C kernel",
            with_numba,
            "in_c(send, recv, count, cap)",
            (mib, 8 * mib, 64 * mib),
        ),
        ("Numba, against Op.Create", with_numba, created, (kib, 8 * mib)),
        ("No Numba, against Op.Create", without, created, (kib, 8 * mib)),
        (
            "Sum, against comm.Allreduce",
            "redop.allreduce(x, out=out)",
            "comm.Allreduce(x, out)",
            (4, kib, mib),
        ),
    ]
    if comm.rank == 0:
        print(f"{'':34}{'bytes':>10}{'redop, us':>11}{'other, us':>11}{'speed-up':>10}  quartiles")
    for title, ours, theirs, sizes in cases:
        for size in sizes:
            compare(title, ours, theirs, names | arrays(size, np.float32))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
