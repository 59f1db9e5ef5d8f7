"""Runs every linter on the files named, or on all of the project's, and prints the findings."""

import os
import re
import subprocess
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tidy import tidy_commands

C_SUFFIXES = {".c", ".cpp", ".cu", ".cuh", ".h", ".hpp"}
SHELL_START = re.compile(rb"#!.*\b(ba)?sh\b|# shellcheck shell=")
PYTHON_START = re.compile(rb"#!.*\bpython")
NOISE = re.compile(r"\d+ (warning|error)s?( and \d+ errors?)? generated|Error while processing")
MAX_LINES = 40


def project_files() -> list[Path]:
    if Path(".git").exists():
        git = [
            "git",
            "-c",
            f"safe.directory={Path.cwd()}",
            "ls-files",
            "-zco",
            "--exclude-standard",
        ]
        names = subprocess.check_output(git, text=True).split("\0")
        paths = [Path(name) for name in names]
    else:
        tops = [top for top in Path().iterdir() if top.name != "build" and "cache" not in top.name]
        paths = tops + [path for top in tops for path in top.rglob("*")]
    return sorted(path for path in paths if path.is_file())


def starts_with(path: Path, pattern: re.Pattern[bytes]) -> bool:
    with path.open("rb") as file:
        return pattern.match(file.readline(200)) is not None


def commands(files: list[Path]) -> Iterator[list[str]]:
    c_files = [path for path in files if path.suffix in C_SUFFIXES]
    shell = [str(path) for path in files if path.suffix == ".sh" or starts_with(path, SHELL_START)]
    python = [
        str(path)
        for path in files
        if path.suffix in (".py", ".pyi") or starts_with(path, PYTHON_START)
    ]
    typed = [name for name in python if not name.startswith(("tests/", "packaging/spack/"))]
    if typed:
        yield ["build/venv/bin/mypy", "--no-error-summary", *typed]
    if python:
        yield ["build/venv/bin/ruff", "check", "--quiet", "--output-format=concise", *python]
    if shell:
        yield [
            "shellcheck",
            "--external-sources",
            "--source-path=SCRIPTDIR",
            "--format=gcc",
            *shell,
        ]
    if c_files:
        yield ["clang-format", "--dry-run", "--Werror", "--ferror-limit=1", *map(str, c_files)]
    yield from tidy_commands(c_files)


def findings(command: list[str]) -> str:
    """Empty if the linter is content."""
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False
    )
    if result.returncode == 0:
        return ""
    lines = [line for line in result.stdout.splitlines() if not NOISE.match(line)]
    if command[0].startswith("clang"):
        lines = [line for line in lines if "error: " in line] or lines
    text = "\n".join(lines[:MAX_LINES]).replace(f"{Path.cwd()}/", "")
    return text or f"{command[0]} ended with status {result.returncode}"


def main() -> int:
    files = [Path(os.path.relpath(name)) for name in sys.argv[1:]] or project_files()
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        texts = pool.map(findings, commands(files))
        # A finding in a header comes once from each file that includes it.
        lines = dict.fromkeys(line for text in texts for line in text.splitlines())
    for line in lines:
        print(line)
    return 1 if lines else 0


if __name__ == "__main__":
    sys.exit(main())
