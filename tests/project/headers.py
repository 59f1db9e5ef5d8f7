"""Each public header compiles alone and without warnings, as C and C++, in gcc and clang.

headers.py [MPI_FLAG...]
"""

import sys

from toolbox import ROOT, need, run

need("gcc", "clang")
include = ROOT / "include"
headers = [path for path in include.rglob("*.h*") if "detail" not in path.parent.name]
assert include / "redop.h" in headers
warnings = ["-Wall", "-Wextra", "-Wpedantic", "-Wundef", "-Werror"]

for header in headers:
    languages = [("c++", "c++17")] + [("c", "c11")] * (header.suffix == ".h")
    # Both compilers read the parts of redop.hpp through it, and one shows that they stand alone.
    is_part = header.suffix == ".hpp" and header.parent != include
    for compiler in ("gcc",) if is_part else ("gcc", "clang"):
        for language, standard in languages:
            # Twice, to try the include guard.
            twice = ["-include", header, "-include", header, f"-x{language}", "/dev/null"]
            flags = [f"-std={standard}", *warnings, f"-I{include}", *sys.argv[1:]]
            run(compiler, "-fsyntax-only", *flags, *twice)
