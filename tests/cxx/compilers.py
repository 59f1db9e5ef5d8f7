"""What one compiler makes of redop.hpp at plain -O2.

compilers.py COMPILER LAUNCH LIBRARY MPI_PC_FILE
"""

import platform
import re
import shlex
import shutil
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from toolbox import run_unittests, skip

HERE = Path(__file__).resolve().parent
COMPILER, LAUNCH, LIBRARY, MPI_PC_FILE = sys.argv[1:]
MPI_CFLAGS, MPI_LIBS = (
    subprocess.check_output(["pkg-config", which, MPI_PC_FILE], text=True)
    for which in ("--cflags", "--libs")
)
WARNINGS = ["-Wall", "-Wextra", "-Wpedantic", "-Wshadow", "-Wconversion", "-Werror"]
FLAGS = ["-std=c++17", f"-I{HERE.parents[1] / 'include'}", *shlex.split(MPI_CFLAGS)]
REGISTERS = {"baseline": "xmm", "avx2": "ymm", "avx512": "zmm"}
LOOP = re.compile(
    r"^_ZN5redop6detail\d+(baseline|avx2|avx512|unfused)4loopILi([012])E"
    r"\S*?\d(by_value|by_reference|of_structs)\S*:(.*?)\.cfi_endproc",
    re.MULTILINE | re.DOTALL,
)


def run(*command):
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode, done.stdout + done.stderr


class Compiler(unittest.TestCase):
    def succeed(self, *command):
        status, output = run(*command)
        self.assertEqual(status, 0, output)
        return output

    def check_assembly(self, text, avx512_used):
        loops = LOOP.findall(text)
        self.assertEqual(len({loop[:3] for loop in loops if loop[2] != "of_structs"}), 3 * 3 * 2)
        self.assertIn("of_structs", [loop[2] for loop in loops])
        for isa, overlap, function, body in loops:
            if isa == "avx512" and not avx512_used:
                continue
            with self.subTest(isa=isa, overlap=overlap, function=function):
                self.assertNotRegex(body, r"\scallq?\s")
                self.assertNotRegex(body, r"vfn?m(add|sub)")
                if function != "of_structs":
                    self.assertRegex(body, rf"addps\s.*%{REGISTERS[isa]}")

    def check_loops(self, *options):
        """Returns whether the AVX-512 loops would be used, or None if this CPU cannot say."""
        with tempfile.TemporaryDirectory() as folder:
            assembly, program = Path(folder, "loops.s"), Path(folder, "loops")
            source = HERE / "loops.cpp"
            self.succeed(COMPILER, *FLAGS, *WARNINGS, *options, "-S", source, "-o", assembly)
            library = Path(LIBRARY).resolve()
            links = [library, f"-Wl,-rpath,{library.parent}", *shlex.split(MPI_LIBS)]
            self.succeed(COMPILER, assembly, *links, "-o", program)
            output = self.succeed(LAUNCH, "1", program)
            self.assertIn("baseline: right", output)
            used = "AVX-512 loops used" in output
            if platform.machine() == "x86_64":
                self.check_assembly(assembly.read_text(), used)
            return used if "avx2: right" in output else None

    def test_lambdas_are_inlined_vectorised_and_not_fused(self):
        avx512_used = self.check_loops("-O2")
        if "clang" in COMPILER:
            avx512_used = self.check_loops("-O2", "-ffp-contract=off")
        self.assertIsNot(avx512_used, False)

    def test_misuse_does_not_compile(self):
        source = HERE / "refused.cpp"
        status, output = run(COMPILER, *FLAGS, "-fsyntax-only", "-DMISUSE", source)
        self.assertNotEqual(status, 0)
        errors = "\n".join(line for line in output.splitlines() if " error: " in line)
        expected = re.findall(r"// expect: (.*)", source.read_text())
        self.assertEqual(len(expected), 9)
        for words in expected:
            self.assertIn(words, errors.replace("\\'", "'"))


class Gcc(Compiler):
    @unittest.skipUnless(platform.machine() == "x86_64", "for x86-64")
    def test_it_does_not_fuse_in_a_file_built_for_a_cpu_with_fma(self):
        text = self.succeed(COMPILER, *FLAGS, "-O3", "-mfma", "-S", HERE / "loops.cpp", "-o", "-")
        loops = LOOP.findall(text)
        self.assertEqual(len({loop[2] for loop in loops}), 3)
        for *which, body in loops:
            self.assertNotRegex(body, r"vfn?m(add|sub)", which)


if __name__ == "__main__":
    if not shutil.which(COMPILER) or LIBRARY.endswith(".a"):
        skip(f"needs {COMPILER} and a shared libredop")
    run_unittests(["Compiler" if "clang" in COMPILER else "Gcc"])
