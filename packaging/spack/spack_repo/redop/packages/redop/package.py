import os

from spack.package import *
from spack_repo.builtin.build_systems.meson import MesonPackage


class Redop(MesonPackage):
    """MPI reductions that carry their own data, with vector and device kernels and fast
    collectives."""

    # Build from a checkout with `spack dev-build`, or from the tarball that `meson dist` makes.
    url = f"file://{os.getcwd()}/redop-0.2.0.tar.xz"
    manual_download = True

    license("MIT")

    version("0.2.0")

    variant("cuda", default=False, description="The CUDA back end, through NVRTC")
    variant("mic", default=False, description="The MIC back end, through OpenMP offloading")
    variant("fortran", default=False, description="The Fortran module")
    variant("hwloc", default=True, description="Levels that follow sockets and caches")
    variant("json", default=True, description="JSON results in redop-bench")

    depends_on("c", type="build")
    depends_on("fortran", type="build", when="+fortran")
    depends_on("meson@1.0:", type="build")
    depends_on("pkgconfig", type="build")
    depends_on("mpi@3.1:")
    depends_on("libffi")
    depends_on("cuda@12:", when="+cuda")
    depends_on("hwloc@2.1:2", when="+hwloc")
    depends_on("jansson", when="+json")

    def setup_build_environment(self, env):
        env.set("CC", self.spec["mpi"].mpicc)
        if self.spec.satisfies("+fortran"):
            env.set("FC", self.spec["mpi"].mpifc)

    def meson_args(self):
        args = ["-Dmpi=wrapper"]
        for feature in ("cuda", "mic", "fortran", "hwloc", "json"):
            state = "enabled" if self.spec.satisfies(f"+{feature}") else "disabled"
            args.append(f"-D{feature}={state}")
        if self.spec.satisfies("+cuda"):
            args.append(f"-Dtoolkit={self.spec['cuda'].prefix}")
        return args
