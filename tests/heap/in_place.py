"""Buffers that each rank allocates alone are reduced in place, from any of the libraries.

in_place.py LAUNCH PROGRAM HEAP PRELOAD
"""

import sys

from toolbox import run

launch, program, heap, preload = sys.argv[1:]
preloading = ["sh", "-c", 'LD_PRELOAD="$0 ${LD_PRELOAD:-}" exec "$@"']

for test, libraries, expected in [
    ("alone", "", True),
    ("from_malloc", "", False),
    ("from_malloc", heap, True),
    ("unmodified", f"{preload} {heap}", True),
]:
    output = run(launch, 2, *preloading, libraries, program, test, env={"REDOP_VERBOSE": 1})
    assert ("in place" in output) == expected, f"{test} with {libraries!r}:\n{output}"
