"""Includes run one way between the folders, as docs/architecture.md shows, and between files."""

import re

from toolbox import ROOT, expect_none

CORE = {"src/core", "trampolines", "include"}
DEVICES = CORE | {"src/devices"}
PLAN = {"src/coll/plan"}
TRANSPORT = PLAN | DEVICES | {"src/coll/transport", "src/memory"}
TEAM = TRANSPORT | {"src/coll/team"}
ENGINE = TEAM | {"src/coll/engine", "src/devices/cpu"}
MERGE = ENGINE | {"src/coll/merge"}
COLL = MERGE | {"src/coll"}
BACK_ENDS = {"src/devices/cpu", "src/devices/cuda", "src/devices/mic"}

# What each folder may include besides its own files.
ALLOWED = {
    "include": set(),
    "trampolines": set(),
    "src/core": CORE,
    "src/devices": DEVICES | BACK_ENDS,
    "src/devices/cpu": DEVICES,
    "src/devices/cuda": DEVICES | {"src/devices/cpu"},
    "src/devices/mic": DEVICES | {"src/devices/cpu"},
    "src/memory": CORE,
    "src/heap": {"src/memory"},
    "src/coll/plan": PLAN,
    "src/coll/transport": TRANSPORT,
    "src/coll/team": TEAM,
    "src/coll/engine": ENGINE,
    "src/coll/merge": MERGE,
    "src/coll": COLL,
    "src/check": COLL,
    "src/ops": {"include"},
    "src/preload": COLL,
    "src/fortran": COLL,
    "src/python": COLL,
    "offload": {"include"},
    "examples": {"include"},
}
# Each of the benchmark's folders may include those before it.
BENCH = ["support", "workloads", "command_line", "devices", "variants", "measuring", "reports"]
BENCH += ["tuner"]
BENCH_LAYERS = ["include", *(f"bench/{folder}" for folder in BENCH), "bench"]
ALLOWED |= {folder: set(BENCH_LAYERS[:i]) for i, folder in enumerate(BENCH_LAYERS)}


def layer(path):
    folders = [folder for folder in ALLOWED if path.is_relative_to(ROOT / folder)]
    return max(folders, key=len, default=None)


def included_by(path):
    for name in re.findall(r'^\s*#\s*include\s*["<]([^">]+)', path.read_text(), re.M):
        top = ROOT / path.relative_to(ROOT).parts[0]
        places = (path.parent, top, ROOT / "include", ROOT / "src", ROOT / "trampolines")
        if found := [place / name for place in places if (place / name).is_file()]:
            yield found[0].resolve()


def faults():
    for top in sorted({folder.split("/")[0] for folder in ALLOWED}):
        for path in (ROOT / top).rglob("*.[ch]*"):
            own = layer(path)
            assert own, f"{path} is in no layer"
            for header in included_by(path):
                if layer(header) not in ALLOWED[own] | {own}:
                    yield f"{path.relative_to(ROOT)} includes {header.relative_to(ROOT)}"


assert ROOT / "src/core/op.h" in included_by(ROOT / "src/core/op.c")
expect_none(faults())
