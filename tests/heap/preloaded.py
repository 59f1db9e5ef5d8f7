"""Which processes share their heap when the library is preloaded, and what it exports.

preloaded.py LAUNCH LIBRARY UNAWARE
"""

import sys

from toolbox import dynamic_entries, run

launch, library, unaware = sys.argv[1:]
preload = ["env", f"LD_PRELOAD={library}"]


def kind(*settings, limit="-c 0"):
    script = f'ulimit {limit} && exec "$0"'
    return run(*preload, *settings, "sh", "-c", script, unaware).strip()


assert kind() == "ordinary"
assert run(launch, 2, *preload, unaware).split() == ["shared", "shared"]

rank = "PMI_RANK=0"
assert kind(rank) == "shared"
assert kind(rank, "REDOP_SHARED_MEMORY=0") == "ordinary"
assert kind(rank, "REDOP_HEAP_LIMIT=2") == "shared"
assert kind(rank, "REDOP_HEAP_LIMIT=1") == "ordinary"
complaint, verdict = kind(rank, "REDOP_HEAP_LIMIT=2G").splitlines()
assert "REDOP_HEAP_LIMIT" in complaint and verdict == "ordinary"
for limit in ["-v 100000", "-d 100000", "-f 1"]:
    assert kind(rank, limit=limit) == "ordinary", limit


def symbols(path):
    rows = run("nm", "--dynamic", "--defined-only", path).splitlines()
    return {row.split()[-1].partition("@")[0] for row in rows if " A " not in row}


libc = next(word for word in run("ldd", library).split() if "/libc.so" in word)
assert symbols(library) <= symbols(libc), symbols(library) - symbols(libc)
assert not [name for name in dynamic_entries(library, "NEEDED") if "mpi" in name or "redop" in name]
