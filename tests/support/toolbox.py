"""What the tests written in Python share."""

import os
import shlex
import shutil
import subprocess
import sys
import unittest
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
COMPILERS = {"gcc", "g++", "clang", "clang++", "mpifort.openmpi"}


def skip(reason):
    print(f"skipped: {reason}")
    sys.exit(77)


def run_unittests(names=()):
    """Runs the script's unittest cases, or those named. If any is skipped, so is the script."""
    result = unittest.main(argv=[sys.argv[0], *names], exit=False).result
    if not result.wasSuccessful() or result.testsRun == 0:
        sys.exit(1)
    if result.skipped:
        skip("; ".join(f"{t.id().removeprefix('__main__.')}: {why}" for t, why in result.skipped))


def need(*programs):
    for program in programs:
        if not shutil.which(program):
            skip(f"{program} is not installed")


def attempt(*command, cwd=None, env=None):
    """Runs a command, with env added to the environment. The result's stdout has stderr too."""
    if command[0] in COMPILERS:
        # Meson sets this for the programs under test. It slows a compiler by a fifth.
        env = {"MALLOC_PERTURB_": 0} | (env or {})
    return subprocess.run(
        [str(word) for word in command],
        cwd=cwd,
        env=os.environ | {name: str(value) for name, value in (env or {}).items()},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
    )


def describe(result):
    return f"$ {shlex.join(result.args)}\n{result.stdout}\nexit status {result.returncode}"


def run(*command, **options):
    """The output of a command that must succeed."""
    result = attempt(*command, **options)
    assert result.returncode == 0, describe(result)
    return result.stdout


def refused(words, *command, **options):
    """The command must fail, with these words in its output."""
    result = attempt(*command, **options)
    assert result.returncode != 0 and words in result.stdout, f"{words}?\n{describe(result)}"


def expect_none(faults):
    """Fails with all the faults at once."""
    if text := "\n".join(faults):
        sys.exit(text)


def dynamic_entries(path, tag):
    """The values of an ELF file's NEEDED, SONAME or RUNPATH entries."""
    rows = (line.split() for line in run("objdump", "-p", path).splitlines())
    return [row[1] for row in rows if len(row) == 2 and row[0] == tag]
