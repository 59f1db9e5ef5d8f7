"""No files of the library call each other, directly or by way of others."""

import graphlib
import sys

from toolbox import expect_none, run

defined_in, uses = {}, {}
for line in run("nm", "-A", "-P", sys.argv[1]).splitlines():
    file, name, kind = line.split()[:3]
    file = file.rstrip("]:").rsplit("[", 1)[-1].rsplit("/", 1)[-1]
    if kind == "U":
        uses.setdefault(file, set()).add(name)
    elif kind == "T":
        defined_in[name] = file

calls = {file: {defined_in[n] for n in names if n in defined_in} for file, names in uses.items()}
assert "coll_dispatch.c.o" in calls["coll_blocking.c.o"]
try:
    graphlib.TopologicalSorter(calls).prepare()
except graphlib.CycleError as cycle:
    expect_none([" is called by ".join(cycle.args[1])])
