"""Runs a scene of sessions.c, bare and under the preload layer.

sessions.py SCENE LAUNCH PROGRAM SHIM
"""

import re
import sys
from pathlib import Path

from toolbox import attempt, describe, refused, skip

scene = sys.argv[1]
launch, program, shim = (Path(path).resolve() for path in sys.argv[2:])
PRELOADED = ["sh", "-c", 'LD_PRELOAD="$0 ${LD_PRELOAD:-}" exec "$@"', shim]


def play(ranks, *prefix):
    result = attempt(launch, ranks, *prefix, program, scene, env={"REDOP_PRELOAD_REPORT": "1"})
    if reason := re.search(r"skipped: (.*)", result.stdout):
        skip(reason[1])
    assert result.returncode == 0 and result.stdout.count("all right") == ranks, describe(result)
    return result.stdout


if scene == "failing":
    refused("redop: the op's function failed: on purpose", launch, 2, program, scene)
    sys.exit()
play(3 if scene == "alone" else 2)
if scene != "attached":
    # There is a report each time MPI ends, and the layer has taken more calls by each.
    output = play(2, *PRELOADED)
    taken = [int(calls) for calls in re.findall(r"rank 0: MPI_Allreduce +redop +(\d+)", output)]
    assert len(taken) == (4 if scene == "restarts" else 1), output
    assert all(now >= before + 10 for before, now in zip([0, *taken], taken, strict=False)), output
