"""What compilers make of the kernel macros: compile.py COMPILER INCLUDE MPI_INCLUDE."""

import platform
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

compiler, include, mpi_include = sys.argv[1:]
if not shutil.which(compiler) or platform.machine() != "x86_64":
    print(f"skipped: this reads what {compiler} makes for x86-64")
    sys.exit(77)

HERE = Path(__file__).parent
COMMAND = [compiler, "-I", include, "-I", HERE, "-isystem", mpi_include, "-DOMPI_SKIP_MPICXX"]
COMMAND += ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Wundef", "-Werror"]
KERNELS = """
#include "samples.h"
const redop_kernel *all[] = {&capped, &damped, &rotate, &saturate, &affine, &row, &difference};
"""
OTHER_CODE = """
void other_code(float *a, const float *b, int n)
{
    for (int i = 0; i < n; i++)
        a[i] = a[i] * b[i] + 1;
}
"""
FUSED = r"\bvfn?m(add|sub)"
PACKED = {"capped": "addps", "damped": "mulpd", "saturate": r"p(add|min)"}
REGISTERS = {"baseline": "xmm", "avx2": "ymm", "avx512": "zmm"}


def assembly(source, *flags):
    command = [*COMMAND, *flags, "-S", "-o", "-", "-"]
    return subprocess.run(
        command, input=source, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def instructions(text, function):
    body = re.search(rf"^\w*{function}\w*:.*?\.cfi_endproc", text, re.M | re.S)[0]
    lines = re.findall(r"^\t([a-z][^#\n]*)", body, re.M)
    return re.sub(r"\.L\w+", "label", "\n".join(line.strip() for line in lines))


for language in (["-xc", "-std=c11"], ["-xc++", "-std=c++17"]):
    assembly(KERNELS, *language, "-O0")
    text = assembly(KERNELS, *language, "-O2")
    assert not re.search(FUSED, text), f"{language}: a kernel has FMA"
    for kernel, packed in PACKED.items():
        for isa, register in REGISTERS.items():
            loop = instructions(text, f"redop_{isa}_{kernel}")
            # AVX-512F has no arithmetic on bytes.
            width = "[yz]mm" if (isa, kernel) == ("avx512", "saturate") else register
            assert re.search(f"{packed}.*{width}", loop), f"{language}: {isa} {kernel} is scalar"
            assert "call" not in loop, f"{language}: {isa} {kernel} calls a function"

    # The program's own flags allow FMA here. Its own code keeps that, and the kernels do not.
    flags = [language[0], "-O2", "-march=haswell"]
    other = instructions(assembly(OTHER_CODE, *flags), "other_code")
    text = assembly(KERNELS + OTHER_CODE, *flags)
    assert instructions(text, "other_code") == other, f"{language}: other code changed"
    assert len(re.findall(FUSED, text)) == len(re.findall(FUSED, other)) > 0, f"{language}: FMA"

# The bits are no longer promised, but it builds.
assembly(KERNELS, "-xc", "-O1", "-ffast-math")

with tempfile.TemporaryDirectory() as folder:
    program = Path(folder, "loops")
    flags = ["-O2", "-march=native", "-Wno-conversion"]
    subprocess.run([*COMMAND, *flags, HERE / "loops_alone.c", "-o", program], check=True)
    subprocess.run([program], check=True)
