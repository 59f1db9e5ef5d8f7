"""Works out the clang-tidy command for each C or C++ file, whether Meson compiles it or not."""

import json
import os
import re
import shlex
import subprocess
from collections.abc import Iterator
from pathlib import Path

BUILD = Path("build/lint")
HEADER_SUFFIXES = {".h", ".hpp"}
# Debian's clang is too old for today's CUDA headers.
DEVICE_SUFFIXES = {".cu", ".cuh"}
MPI_BRANCH = re.compile(r"^\s*#\s*(el)?if.*\b(OPEN_MPI|OMPI_\w+|MPICH\w*|MPI_VERSION)\b", re.M)
INCLUDE = re.compile(r'^\s*#\s*include\s*["<]([^">]+)', re.M)
# Only flags that change what the code means are kept, so no gcc-only flag reaches clang.
MEANINGFUL = re.compile(r"-[DU].|-std=|-pthread$|-fopenmp(-simd)?$|-m(arch=|avx|fma|f16c)")


def include_flag(folder: str, system: bool) -> str:
    """Findings are shown for all headers but the system's, so mark each that is not ours."""
    path = (BUILD / folder).resolve()
    ours = path.is_relative_to(Path.cwd()) and not path.is_relative_to(Path("build").resolve())
    return f"-I{path}" if ours and not system else f"-isystem{path}"


def flags_of(command: str) -> list[str]:
    flags = []
    words = iter(shlex.split(command))
    for word in words:
        if match := re.fullmatch(r"(-I|-isystem|-idirafter)(.*)", word):
            flags.append(include_flag(match[2] or next(words), match[1] != "-I"))
        elif word == "-include":
            flags.append(f"--include={next(words)}")
        elif MEANINGFUL.match(word):
            flags.append(word)
    return flags


def compiled_files() -> dict[Path, list[str]]:
    """The flags of the first command that compiles each file."""
    found: dict[Path, list[str]] = {}
    for entry in json.loads((BUILD / "compile_commands.json").read_text()):
        path = Path(os.path.relpath(BUILD / entry["file"]))
        if path not in found:
            found[path] = flags_of(entry["command"])
    return found


def default_flags(path: Path, compiled: dict[Path, list[str]]) -> list[str]:
    """For a file that only a script compiles: every folder of headers that the build knows."""
    is_c = path.suffix in (".c", ".h")
    known = (flag for flags in compiled.values() for flag in flags)
    folders = dict.fromkeys(flag for flag in known if flag.startswith(("-I", "-isystem")))
    roots = [f"-I{Path(root).resolve()}" for root in ("include", "src")]
    language = ["-xc", "-std=c11", "-D_GNU_SOURCE"] if is_c else ["-xc++", "-std=c++20"]
    openmp = ["-fopenmp"] if "pragma omp" in path.read_text() else []
    return [*language, "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX", *openmp, *roots, *folders]


def on_mpich(flags: list[str]) -> list[str]:
    folders = subprocess.check_output(["pkg-config", "--cflags-only-I", "mpich"], text=True)
    mpich = [f"-isystem{flag[2:]}" for flag in shlex.split(folders)]
    return mpich + [flag for flag in flags if not re.match(r"-isystem.*/openmpi\b", flag)]


def tidy_commands(files: list[Path]) -> Iterator[list[str]]:
    """A header is checked through the files that include it, if any of those is among files."""
    compiled = compiled_files()
    texts = {path: path.read_text() for path in files if path.suffix not in DEVICE_SUFFIXES}
    included = {Path(name).name for text in texts.values() for name in INCLUDE.findall(text)}
    for path, text in sorted(texts.items(), key=lambda item: -len(item[1])):
        flags = compiled.get(path) or default_flags(path, compiled)
        command = ["clang-tidy", "--quiet", str(path), "--"]
        if path.suffix not in HEADER_SUFFIXES or path.name not in included:
            yield command + flags
        if MPI_BRANCH.search(text):
            yield command + on_mpich(flags)
