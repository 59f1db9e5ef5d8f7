"""libredop.so exports what the headers declare and nothing else, and needs few libraries.

symbols.py LIBRARY
"""

import re
import sys

from toolbox import ROOT, dynamic_entries, expect_none, run

library = sys.argv[1]
declared = set()
for header in (ROOT / "include").rglob("*.h"):
    text = re.sub(r"/\*.*?\*/|^#define REDOP_API.*?$", "", header.read_text(), flags=re.S | re.M)
    declared |= set(re.findall(r"\bREDOP_API\b[^;(]*?\b(redop_\w+)\s*[(;\[]", text))
assert "redop_create" in declared

rows = [line.split() for line in run("nm", "--dynamic", "--defined-only", library).splitlines()]
symbols = [name for _, kind, name in rows if kind != "A"]
exported = {symbol.partition("@")[0] for symbol in symbols}
markers = {name for name in exported if name.startswith("redop_built_for_")}
assert len(markers) == 1, markers
if "redop_built_for_open_mpi" in markers:
    reductions = ["Reduce", "Allreduce", "Reduce_scatter", "Reduce_scatter_block", "Scan", "Exscan"]
    persistent = {f"{prefix}_{name}_init" for prefix in ("MPI", "MPIX") for name in reductions}
    assert persistent <= exported, persistent - exported
    exported -= persistent
# Both sets exist only where the MPI has sessions.
session_calls = {f"{p}MPI_Session_{name}" for p in ("", "P") for name in ("init", "finalize")}
reference = (ROOT / "docs/reference.md").read_text()
undocumented = [name for name in declared if f"`{name}`" not in reference]
if session_calls <= exported:
    exported -= session_calls
else:
    declared -= {"redop_attach_session", "redop_detach_session"}

unwanted_symbol = re.compile(r"omp_|GOMP_|__kmpc_|__tgt_|cu[A-Z]|cuda[A-Z]|nvrtc")
unwanted_library = re.compile(r"lib(g?omp|iomp|cuda|nv|stdc\+\+|gfortran)")
strong = {row.split()[-1] for row in run("nm", "-Du", library).splitlines() if " U " in row}

expect_none(
    [f"{name} is declared but not exported" for name in sorted(declared - exported)]
    + [f"{name} is exported but not declared" for name in sorted(exported - declared - markers)]
    + [f"{name} is not in the reference" for name in undocumented]
    + [f"{symbol} has no version" for symbol in symbols if "@REDOP_" not in symbol]
    + [f"it needs {name}" for name in strong if unwanted_symbol.match(name)]
    + [f"it needs {n}" for n in dynamic_entries(library, "NEEDED") if unwanted_library.match(n)]
)
