"""What a process meets once: the driver, NVRTC and the disk cache.

startup.py LAUNCH PROBE STUB_DRIVER
"""

import functools
import os
import sys
import tempfile
from pathlib import Path

from toolbox import run

launch, program, stub = sys.argv[1:]
nvrtc = os.environ["REDOP_NVRTC"]
SETTING, NO_DEVICE = 4, 11


def probe(kind="cuda", ranks=1, **env):
    return run(launch, ranks, program, kind, env=env | {"STANDIN_TRACE": 1})


@functools.cache
def plain_probe():
    return probe()


def refused(code, words, **env):
    output = probe(**env)
    assert f"code {code}: " in output and words in output, f"{code}, {words}?\n{output}"


def compiles(ranks=1, **env):
    """How many ranks compiled, when all of them reduced on the device."""
    output = probe(ranks=ranks, **env)
    assert output.count("code 0: ") == ranks, output
    return output.count("stand-in: compiling")


def folder_with(work, name, target):
    link = work / name
    link.parent.mkdir(parents=True)
    link.symlink_to(target)
    return link.parent


def a_cpu_program_loads_nothing(_):
    assert "loaded" not in probe("cpu")
    assert "/libcuda.so.1" in plain_probe()


def drivers_that_will_not_do(work):
    # A file that cannot be loaded hides any real driver.
    for name, target, words in [
        ("none", __file__, "driver is not installed"),
        ("old", nvrtc, "install one for CUDA 12 or later"),
        ("stub", stub, "the toolkit's stub"),
    ]:
        folder = folder_with(work, f"{name}/libcuda.so.1", Path(target).resolve())
        refused(NO_DEVICE, words, LD_LIBRARY_PATH=f"{folder}:{os.environ['LD_LIBRARY_PATH']}")
    refused(NO_DEVICE, "finds no GPU", STANDIN_DEVICES=0)
    refused(NO_DEVICE, "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH", STANDIN_FAIL="cuInit:803")


def compilers_that_will_not_do(work):
    refused(SETTING, "REDOP_NVRTC does not name a library", REDOP_NVRTC=work / "missing.so")
    refused(SETTING, "is not NVRTC 12 or later", REDOP_NVRTC=stub)
    refused(SETTING, "is not NVRTC 12 or later", STANDIN_NVRTC_MAJOR=11)
    refused(NO_DEVICE, "too new for a CUDA 12", STANDIN_NVRTC_MAJOR=13, STANDIN_VERSION=12040)


def nvrtc_is_found_in_a_python_environment(work):
    # It hides under the version that is not installed, where the loader cannot find another.
    absent = 12 if "libnvrtc.so.13" in plain_probe() else 13
    name = f"lib/python3.11/site-packages/nvidia/cuda_nvrtc/lib/libnvrtc.so.{absent}"
    folder_with(work, name, nvrtc)
    versions = {"STANDIN_NVRTC_MAJOR": absent, "STANDIN_VERSION": 1000 * absent}
    assert compiles(REDOP_NVRTC="", VIRTUAL_ENV=work, REDOP_CUDA_CACHE="off", **versions) == 1


def ranks_that_start_together_leave_one_entry(work):
    cache = work / "not/there yet"
    assert compiles(ranks=6, REDOP_CUDA_CACHE=cache) >= 1
    assert len(list(cache.iterdir())) == 1
    assert compiles(ranks=2, REDOP_CUDA_CACHE=cache) == 0


def a_corrupt_entry_is_replaced(work):
    compiles(REDOP_CUDA_CACHE=work)
    (entry,) = work.iterdir()
    whole = entry.read_bytes()
    for damaged in (b"", whole[:-1], whole.replace(b"a - b", b"a + b", 1)):
        entry.write_bytes(damaged)
        assert compiles(REDOP_CUDA_CACHE=work) == 1
        assert entry.read_bytes() == whole
    entry.unlink()
    os.mkfifo(entry)
    assert compiles(REDOP_CUDA_CACHE=work) == 1


def the_longest_unused_entries_are_evicted(work):
    entries = [work / f"{age:016x}.kernel" for age in range(1, 5)]
    draft = work / f"{9:016x}.kernel.a1B2c3"
    others = [work / "notes.kernel", work / f"{9:016x}.kernel.txt"]
    for age, path in enumerate([*entries, draft, *others]):
        with path.open("wb") as file:
            file.truncate(30 << 20)
        os.utime(path, (1000 - age, 1000 - age))
    assert compiles(REDOP_CUDA_CACHE=work) == 1
    (new,) = set(work.iterdir()) - {*entries[:2], *others}
    assert all(path.exists() for path in entries[:2] + others)
    os.utime(new, (1, 1))
    assert compiles(REDOP_CUDA_CACHE=work) == 0
    assert new.stat().st_mtime > 1000


def a_folder_that_cannot_be_written_only_costs_time(work):
    # Not even root can make a folder under a file.
    (work / "file").touch()
    assert compiles(REDOP_CUDA_CACHE=work / "file/cache") == 1
    assert [path.name for path in work.iterdir()] == ["file"]


def the_default_folder_is_the_users(work):
    assert compiles(REDOP_CUDA_CACHE="off", XDG_CACHE_HOME=work) == 1
    assert not list(work.rglob("*.kernel"))
    assert compiles(REDOP_CUDA_CACHE="", XDG_CACHE_HOME="", HOME=work) == 1
    assert (work / ".cache/redop").stat().st_mode & 0o777 == 0o700
    assert compiles(REDOP_CUDA_CACHE="", XDG_CACHE_HOME=work / ".cache") == 0


for test in (
    a_cpu_program_loads_nothing,
    drivers_that_will_not_do,
    compilers_that_will_not_do,
    nvrtc_is_found_in_a_python_environment,
    ranks_that_start_together_leave_one_entry,
    a_corrupt_entry_is_replaced,
    the_longest_unused_entries_are_evicted,
    a_folder_that_cannot_be_written_only_costs_time,
    the_default_folder_is_the_users,
):
    with tempfile.TemporaryDirectory() as folder:
        test(Path(folder))
    print("ok", test.__name__, flush=True)
