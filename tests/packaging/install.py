"""Gets redop as a user would, installs it, removes the sources, and builds programs against it.

install.py tarball|git|subproject OPEN_MPI_LAUNCH MPICH_LAUNCH
"""

import os
import re
import shlex
import shutil
import sys
import tempfile
from pathlib import Path

from toolbox import ROOT, dynamic_entries, need, refused, run

USER = Path(__file__).parent / "user"
LAUNCH = {"openmpi": Path(sys.argv[2]).resolve(), "mpich": Path(sys.argv[3]).resolve()}
OTHER = {"openmpi": "mpich", "mpich": "openmpi"}
SYMBOL = {"openmpi": "redop_built_for_open_mpi", "mpich": "redop_built_for_mpich"}
TITLE = {"openmpi": "Open MPI", "mpich": "MPICH"}
QUICK = ["-Doptimization=0", "-Ddebug=false"]
ONLY_C = {"CXX": "/absent/c++", "FC": "/absent/fortran"}


def publish(work):
    """Makes a git repository of the sources as they are now, committed or not."""
    origin = work / "origin"

    def unwanted(folder, names):
        builds = [name for name in names if Path(folder, name, "meson-private").exists()]
        return builds + ([".git", "build"] if Path(folder) == ROOT else [])

    shutil.copytree(ROOT, origin, ignore=unwanted, symlinks=True)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@localhost"]
    run(*git, "init", "--initial-branch=main", cwd=origin)
    run(*git, "add", "--all", cwd=origin)
    run(*git, "commit", "--no-gpg-sign", "--no-verify", "--message=Sources", cwd=origin)
    return origin


def build_fortran_first(build):
    """Each object must bring the modules that it uses, so start from none each time."""
    targets = run("ninja", "-C", build, "-t", "targets", "all")
    objects = re.findall(r"^(\S+/redop(?:_f08)?\.F90\.o):", targets, re.M)
    assert len(objects) == 2, objects
    for target in objects:
        for module in (build / target).parent.glob("*.mod"):
            module.unlink()
        run("ninja", "-C", build, "-j1", target)


def install(work, source, *options, env, first=None):
    """Leaves nothing but the prefix, and moves that."""
    build = work / "build"
    run("meson", "setup", build, source, f"--prefix={work}/first", *QUICK, *options, env=env)
    if first:
        first(build)
    run("meson", "install", "-C", build)
    for folder in work.iterdir():
        if folder.name != "first":
            shutil.rmtree(folder)
    return Installed((work / "first").rename(work / "moved"))


def check_app(program, mpi, shared):
    assert "2 ranks: remainder 5, capped 10" in run(LAUNCH[mpi], 2, program)
    assert ("libredop.so.0" in dynamic_entries(program, "NEEDED")) == shared


class Installed:
    def __init__(self, prefix):
        self.prefix, self.work = prefix, prefix.parent
        (pc_file,) = prefix.rglob("redop.pc")
        self.libdir = pc_file.parents[1]
        self.env = {"PKG_CONFIG_PATH": pc_file.parent}
        (self.mpi,) = self.flags("--variable=mpi")
        self.app = self.work / "app"

    def flags(self, *options):
        return shlex.split(run("pkg-config", *options, "redop", env=self.env))

    def compile_app(self, compiler, *options, static=False):
        flags = self.flags("--cflags", "--libs", *["--static"] * static)
        flags = ["-l:libredop.a" if static and flag == "-lredop" else flag for flag in flags]
        return [compiler, *options, USER / "app.c", "-o", self.app, *flags]

    def cmake(self, language, *options):
        build = Path(tempfile.mkdtemp(dir=self.work))
        settings = [f"-DLANGUAGE={language}", f"-DCMAKE_PREFIX_PATH={self.prefix}", *options]
        run("cmake", "-G", "Ninja", "-S", USER, "-B", build, *settings)
        return build

    def check_files(self):
        headers = {path.relative_to(ROOT) for path in (ROOT / "include").rglob("*.h*")}
        assert headers <= {path.relative_to(self.prefix) for path in self.prefix.rglob("*")}
        assert dynamic_entries(self.libdir / "libredop.so", "SONAME") == ["libredop.so.0"]
        strays = [path for path in self.libdir.glob("lib*") if not path.name.startswith("libredop")]
        assert not strays, strays
        for library in self.libdir.glob("*.so"):
            assert "not found" not in run("ldd", library), library
        for flag in self.flags("--cflags"):
            assert flag.startswith(("-I", "-isystem", "/")), f"redop.pc has {flag}"

    def check_bench(self):
        bench = self.prefix / "bin/redop-bench"
        assert str(self.prefix) in run("ldd", bench)
        assert TITLE[self.mpi] in run(LAUNCH[self.mpi], 1, bench, "--info")
        assert "redop-kernel" in run(LAUNCH[self.mpi], 2, bench, "--sizes=64", "-i", 2, "-x", 0)

    def check_preload(self):
        shim = f"LD_PRELOAD={self.libdir}/libredop-preload.so"
        run(f"mpicc.{self.mpi}", ROOT / "tests/preload/plain.c", "-o", self.app)
        said = run(LAUNCH[self.mpi], 2, "env", shim, "REDOP_PRELOAD_REPORT=1", self.app)
        assert re.search(r"MPI_Allreduce +redop +3 ", said) and said.count("all right") == 2, said

    def check_pkg_config(self):
        for static in (False, True):
            run(*self.compile_app("cc", static=static))
            check_app(self.app, self.mpi, shared=not static)

    def check_cmake(self, language, shared=True):
        build = self.cmake(language)
        run("ninja", "-C", build)
        check_app(build / "app", self.mpi, shared)
        check_app(build / "app-static", self.mpi, shared=False)

    def check_cxx(self, compiler):
        source = ROOT / "examples/bounding_box.cpp"
        run(compiler, "-std=c++17", source, "-o", self.app, *self.flags("--cflags", "--libs"))
        assert "4 particles, from ranks 0 1\nx from 0 to 2," in run(LAUNCH[self.mpi], 2, self.app)

    def check_cmake_fortran(self):
        build = self.cmake("Fortran")
        run("ninja", "-C", build)
        assert "mean 3.0 of 4, ids 0 1 9" in run(LAUNCH[self.mpi], 2, build / "app")

    def check_other_packages(self):
        """The example in Fortran, and the app with its kernel offloaded."""
        builds = [
            (
                "mpifort.openmpi",
                "redop-fortran",
                ROOT / "examples/modular_product.f90",
                "6   9  25",
            ),
            ("clang", "redop-mic", USER / "app.c", "capped 10"),
        ]
        for compiler, package, source, words in builds:
            flags = shlex.split(run("pkg-config", "--cflags", "--libs", package, env=self.env))
            run(compiler, source, "-o", self.app, *flags, cwd=self.work)
            assert words in run(LAUNCH[self.mpi], 2, self.app), package
        run(self.prefix / "bin/redop-mic-check", self.app)

    def check_other_mpi_is_refused(self):
        other = OTHER[self.mpi]
        wrapper, symbol = f"mpicc.{other}", SYMBOL[other]
        pruning = ["-O1", "-ffunction-sections", "-fdata-sections", "-Wl,--gc-sections"]
        refused(symbol, *self.compile_app(wrapper))
        refused(symbol, *self.compile_app(wrapper, *pruning, "-flto"))
        refused(symbol, *self.compile_app(wrapper, *pruning, static=True))
        refused(symbol, "ninja", "-C", self.cmake("C", f"-DMPI_C_COMPILER={wrapper}"), "app")

        loader, plugin = self.work / "loader", self.work / "plugin.so"
        run(wrapper, USER / "loader.c", "-o", loader, f"-I{self.prefix}/include")
        said = run(LAUNCH[other], 1, loader, self.libdir / "libredop.so")
        assert "REDOP_ERR_ABI" in said and f"built for {TITLE[self.mpi]}" in said, said

        # A shared library may have undefined symbols, so a plugin is refused when it is loaded.
        run(*self.compile_app(wrapper, "-shared", "-fPIC"))
        refused(symbol, LAUNCH[other], 1, loader, self.app.rename(plugin))

    def check_all(self, cmake_language):
        self.check_files()
        self.check_pkg_config()
        self.check_cmake(cmake_language)
        self.check_other_mpi_is_refused()
        self.check_bench()
        self.check_preload()


def from_tarball(work):
    need("g++", "gfortran", "clang")
    origin = publish(work)
    run("meson", "setup", work / "dist", origin, "-Dauto_features=disabled")
    run("meson", "dist", "-C", work / "dist", "--no-tests", "--formats=gztar")
    (tarball,) = (work / "dist/meson-dist").glob("*.tar.gz")
    run("tar", "-xf", tarball, "-C", work)
    shutil.rmtree(origin)
    source = work / tarball.name.removesuffix(".tar.gz")
    installed = install(work, source, env={}, first=build_fortran_first)
    assert installed.mpi == "openmpi"
    installed.check_all("CXX")
    installed.check_cxx("g++")
    installed.check_cmake_fortran()
    installed.check_other_packages()


def from_git(work):
    """With a C compiler alone, and no package but the MPI and libffi."""
    need("clang++")
    run("git", "clone", publish(work).as_uri(), work / "checkout")
    packages = work / "packages"
    packages.mkdir()
    for name in ("mpich", "libffi"):
        folder = run("pkg-config", "--variable=pcfiledir", name).strip()
        shutil.copy(f"{folder}/{name}.pc", packages)
    env = ONLY_C | {"PKG_CONFIG_LIBDIR": packages, "CMAKE": "/absent/cmake"}
    installed = install(work, work / "checkout", "--libdir=lib", env=env)
    assert installed.mpi == "mpich"
    installed.check_all("C")
    installed.check_cxx("clang++")


def as_subproject(work):
    """Static, with a wrapper compiler, and with a parent in another C standard."""
    parent = shutil.copytree(USER, work / "parent")
    (parent / "subprojects").mkdir()
    wrap = f"[wrap-git]\nurl = {publish(work).as_uri()}\nrevision = main\n"
    (parent / "subprojects/redop.wrap").write_text(wrap + "[provide]\ndependency_names = redop\n")
    options = ["--force-fallback-for=redop", "-Dredop:default_library=static"]
    options.append("-Dauto_features=disabled")
    env = ONLY_C | {"CC": "mpicc.mpich"}
    installed = install(work, parent, *options, env=env)
    check_app(installed.prefix / "bin/app", "mpich", shared=False)

    assert not list(installed.libdir.glob("libredop.so*"))
    run(*installed.compile_app("mpicc.mpich"))
    check_app(installed.app, "mpich", shared=False)
    installed.check_cmake("C", shared=False)


# Meson sets this for tests, and it slows compilers down.
os.environ.pop("MALLOC_PERTURB_", None)
need("git", "cmake", "mpicc.openmpi", "mpicc.mpich")
with tempfile.TemporaryDirectory() as temporary:
    ways = {"tarball": from_tarball, "git": from_git, "subproject": as_subproject}
    ways[sys.argv[1]](Path(temporary).resolve())
